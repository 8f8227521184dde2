history: {retention: 36500d}
audit: {retention: 36500d}
keys: {max_lifetime: 36500d, groups_max_age: 36500d}
identity: {eauth: sharedsecret}
approvals:
  expires: 36500d
  rules: [{functions: [test.fib]}]
  exempt: [runner.*, wheel.*, fault/*]
events:
  grants: [{user: "file:admin", fire: [fault/]}]
