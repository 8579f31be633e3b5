#!/bin/sh
# Checks each line of PR_TEXT. Needs IRP_URL, IRP_TOKEN, curl and jq.
# Exits 10 on a possible conflict, and 1 if the text could not be checked.
set -eu
most_lines=100
requests=$(printf '%s' "$PR_TEXT" | jq --raw-input --slurp --compact-output '
  gsub("<!--[\\s\\S]*?-->"; "") | splits("[\r\n]+")
  | sub("^\\s*([-*+#>]+\\s+|\\[.\\]\\s+|\\d+\\.\\s+)*"; "")
  | select(test("\\w")) | {proposal: .[:2000]}')
status=0 count=0
while IFS= read -r request && [ -n "$request" ]; do
  count=$((count + 1))
  [ "$count" -le "$most_lines" ] || { echo "Later lines were not checked."; break; }
  answer=$(curl --silent --show-error --fail --location --max-redirs 0 --retry 3 \
    --header "Authorization: Bearer $IRP_TOKEN" --json "$request" "$IRP_URL/check") || exit 1
  warnings=$(printf '%s' "$answer" | jq --exit-status --raw-output '.proposal as $line
    | [.matches[] | select(.level == "conflict")
       | "Possible conflict: \($line | @json) against \(.id | @json), \(.what | @json)"]
    | join("\n")') || exit 1
  [ -z "$warnings" ] || { printf '%s\n' "$warnings"; status=10; }
done <<END
$requests
END
[ "$status" != 0 ] || echo "Nothing flagged. That does not rule out a conflict."
exit "$status"
