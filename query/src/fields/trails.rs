//! Follows the fields of one state back through earlier ones, to the change that gave each its value.

use serde_json::Value;

use super::leaves::{Hop, Leaf, Pairing, items};

#[derive(PartialEq)]
enum Place {
    Key(String),
    Position(usize),
}

struct Trail {
    /// Which of the fields it is.
    field: usize,
    /// Where it is in the state that has been reached. Items move as others come and go.
    places: Vec<Place>,
    has_ended: bool,
}

/// The fields whose last change has not been reached yet.
pub struct Trails(Vec<Trail>);

impl Trails {
    pub fn of(fields: &[Leaf]) -> Trails {
        let place = |hop: &Hop| match *hop {
            Hop::Key(key) => Place::Key(key.to_owned()),
            Hop::Item { position, .. } => Place::Position(position),
        };
        let trail = |(field, leaf): (usize, &Leaf)| Trail {
            field,
            places: leaf.route.iter().map(place).collect(),
            has_ended: false,
        };
        Trails(fields.iter().enumerate().map(trail).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Goes from `after` to `before`, and returns the fields that this change set, each with its number.
    pub fn step_back<'a>(&mut self, before: &'a Value, after: &'a Value) -> Vec<(usize, Leaf<'a>)> {
        let mut ended = Vec::new();
        follow(&mut self.0, Some(before), after, &mut Vec::new(), &mut ended);
        self.0.retain(|trail| !trail.has_ended);
        ended
    }
}

/// `trails` all pass through `route`.
fn follow<'a>(
    trails: &mut [Trail],
    before: Option<&'a Value>,
    after: &'a Value,
    route: &mut Vec<Hop<'a>>,
    ended: &mut Vec<(usize, Leaf<'a>)>,
) {
    let (depth, before) = (route.len(), before.filter(|it| !it.is_null()));
    if before == Some(after) {
        return;
    }
    if let [trail] = trails
        && trail.places.len() == depth
    {
        trail.has_ended = true;
        return ended.push((trail.field, Leaf::new(route, before, Some(after))));
    }
    let (old, new) = (items(before), items(Some(after)));
    let Pairing { key, earlier } = Pairing::of(old, new);
    for alike in trails.chunk_by_mut(|one, other| one.places.get(depth) == other.places.get(depth)) {
        let (hop, before, after) = match alike[0].places.get(depth) {
            Some(Place::Key(key)) => {
                let Some((key, field)) = after.as_object().and_then(|it| it.get_key_value(key)) else {
                    continue;
                };
                (Hop::Key(key), before.and_then(|before| before.get(key)), field)
            }
            Some(&Place::Position(position)) if position < new.len() => {
                let (item, earlier) = (&new[position], earlier[position]);
                for trail in alike.iter_mut() {
                    trail.places[depth] = Place::Position(earlier.unwrap_or(position));
                }
                (Hop::Item { position, item, key }, earlier.map(|earlier| &old[earlier]), item)
            }
            _ => continue,
        };
        route.push(hop);
        follow(alike, before, after, route, ended);
        route.pop();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::leaves;
    use super::*;

    #[test]
    fn a_field_is_followed_though_its_item_moves_and_the_lists_key_changes() {
        let mount = |name, path| json!({"name": name, "mountPath": path});
        let states = [
            Value::Null,
            json!({"m": [mount("v", "/a")], "n": 1}),
            json!({"m": [mount("v", "/a")], "n": 2}),
            json!({"m": [mount("v", "/b"), mount("v", "/a")], "n": 2}),
            json!({"m": [mount("v", "/b"), mount("v", "/a")], "n": 1}),
        ];
        let fields = leaves(&Value::Null, &states[4]);
        let (mut trails, mut set_in) = (Trails::of(&fields), vec![0; fields.len()]);
        for state in (1..states.len()).rev() {
            let ended = trails.step_back(&states[state - 1], &states[state]);
            ended.iter().for_each(|(field, _)| set_in[*field] = state);
        }
        assert_eq!(set_in, [3, 3, 1, 1, 4]);
        assert!(trails.is_empty());
    }
}
