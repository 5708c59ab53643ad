extensions:
  developer: {type: builtin, enabled: true, name: developer}
  a:
    name: a
    type: stdio
    cmd: srv
    args: [no, 1.10]
    envs: {}
    env_keys: [T]
    available_tools: []
    description: null
    timeout: 300
    enabled: true
  web:
    type: streamable_http
    uri: https://a.invalid/mcp
    envs: {KEY: key}
    headers: {K: $KEY}
    enabled: false
