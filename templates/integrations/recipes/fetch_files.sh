#!/bin/sh
# Copies the project into .irp/. Needs IRP_URL, IRP_TOKEN and curl.
set -eu
fetch() {
  curl --silent --show-error --fail --location --max-redirs 0 --output ".irp/$1.new" \
    --header "Authorization: Bearer $IRP_TOKEN" "$IRP_URL/$1${2-}"
}
mkdir -p .irp
trap 'rm -f .irp/ledger.jsonl.new .irp/current.json.new' EXIT
fetch ledger.jsonl
fetch current.json '?all=true'
if [ -s .irp/ledger.jsonl ] && grep -qvxFf .irp/ledger.jsonl.new .irp/ledger.jsonl; then
  echo ".irp/ledger.jsonl has lines that the site lacks. Import it, then move it away." >&2
  exit 1
fi
mv .irp/ledger.jsonl.new .irp/ledger.jsonl
mv .irp/current.json.new .irp/current.json
