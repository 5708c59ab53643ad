mcp_servers:
  web:
    url: "https://a.invalid/mcp"
    headers: {K: "${T}"}
    timeout: 30
    connect_timeout: 15
    tools:
      include: get_*
      prompts: false
  café:
    command: srv
