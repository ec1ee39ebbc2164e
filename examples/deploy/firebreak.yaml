# One node behind nginx.conf. Every node has the same file, as /etc/firebreak/firebreak.yaml.
listen: 0.0.0.0:7700
admin: 0.0.0.0:7701
allowedHosts: [firebreak.example.com, firebreak-admin.example.com]
store: postgres://firebreak:${DATABASE_PASSWORD}@db.example.com/firebreak?sslmode=verify-full
# Without this each user has a folder of their own, and root's commands would not find the gateway.
home: /var/lib/firebreak

servers:
  billing:
    url: https://billing.example.com/mcp
    headers: { Authorization: "Bearer ${BILLING_TOKEN}" }
    tools:
      get_*: { effect: read }
      issue_credit: { effect: write }

agents:
  support:
    owner: support-oncall
    tools: [billing.*]

oidc:
  agents:
    issuer: https://login.example.com
    audience: https://firebreak.example.com/mcp
    rules:
      - { claims: { client_id: support-bot }, agent: support }
  operators:
    issuer: https://login.example.com
    audience: https://firebreak-admin.example.com
    rules:
      - { claims: { groups: sre }, access: admin }
      - { claims: { groups: support-leads }, access: approver }
