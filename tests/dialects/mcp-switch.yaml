namespaces:
  a:
    command: srv 'a b'
    args: [c]
    idle_ttl: 300
    pinned: true
  git:
    type: cli
    tools:
      diff:
        command: git diff -- {file}
        parameters:
          file: {type: string, required: true}
groups:
  dev: [a, git]
