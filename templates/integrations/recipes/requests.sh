# Read every decision in force
curl -H "Authorization: Bearer $IRP_TOKEN" "$IRP_URL/current.json?all=true"

# Check a proposal
curl -H "Authorization: Bearer $IRP_TOKEN" "$IRP_URL/check" \
  --json '{"proposal": "The free trial lasts 30 days"}'

# Record a decision
curl -H "Authorization: Bearer $IRP_TOKEN" "$IRP_URL/capture" \
  --json '{"what": "Invoices go out monthly", "why": "Finance asked"}'
