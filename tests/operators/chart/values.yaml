storage: true
flags: true
