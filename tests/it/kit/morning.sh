#!/bin/sh
# The agents of a morning, on a small Python project. A job is known by the last word of its title.
# shellcheck disable=SC2154

case "$PAIRCODE_AGENT/$PAIRCODE_STEP/${PAIRCODE_FOCUS##*-}" in
  */route/*) size small ;;
  alpha/draft/terabytes)
    sed -i 's/"GB"\]/"GB", "TB"]/' sizes.py
    printf 'import unittest\n\nfrom sizes import parse\n\n\nclass Large(unittest.TestCase):\n    def test_terabytes(self):\n        self.assertEqual(parse("1TB"), 1024**4)\n' >test_large.py
    reply Built '{"summary": "Sizes in TB are parsed, as powers of 1024.", "commit": "Parse terabytes"}' ;;
  alpha/*/unit)
    if grep -q 'Say which text' "$prompt"; then
      sed -i 's/# Spaces alone/# Spaces or tabs alone/' sizes.py
    elif ! grep -q strip sizes.py; then
      sed -i 's/(\[A-Z\]+)"/ ?([A-Z]+)"/; s/^        return None/        if text.strip() == "":\n            # Spaces alone count as nothing.\n            empty = 0\n            return empty\n&/' sizes.py
      sed -i 's/parse("1 KB"), None/parse("1 KB"), 1024/' test_sizes.py
    fi
    reply 'It changes test_space.' "{\"answers\": $(each answer fixed), \"summary\": \"A size may have one space before its unit.\",
      \"assumptions\": [\"\\\"1 KB\\\" and \\\"1KB\\\" mean the same.\"], \"commit\": \"Accept a space before the unit\\n\\nPeople write sizes that way.\"}" ;;
  alpha/draft/table)
    grep -q 'Use CSV' "$prompt" ||
      reply Stuck '{"outcome": "blocked", "summary": "Should the table be CSV or Markdown?", "next_action": "Name the format."}'
    printf 'unit,bytes\nKB,1024\n' >UNITS.md
    reply Built '{"summary": "UNITS.md has the table, as CSV.", "commit": "Export the units"}' ;;
  alpha/draft/decimal)
    echo 'Sizes are rounded to one decimal.' >ROUNDING.md
    reply Built '{"summary": "ROUNDING.md says how sizes are rounded.", "commit": "Describe the rounding"}' ;;
  alpha/revise/decimal)
    reply Kept "{\"summary\": \"ROUNDING.md says how sizes are rounded.\", \"answers\": [{\"id\": \"F1\", \"answer\": \"rejected\", \"why\": \"The ticket asks for one decimal.\"}]}" ;;
  codex/review/decimal)
    first objection && review upheld '{"severity": "major", "title": "One decimal hides small differences", "detail": "1.04 GB and 1.00 GB look the same.", "where": "ROUNDING.md:1"}'
    review upheld '' ;;
  */crux/decimal) reply Firm '{"crux": "irreconcilable", "synthesis": "Make the precision a setting."}' ;;
  alpha/draft/readme)
    [ -e "$NOTES/mended" ] || { echo 'Segmentation fault' >&2; exit 1; }
    echo 'Units: B, KB, MB, GB.' >>README.md
    reply Built '{"summary": "The README lists the units.", "commit": "List the units"}' ;;
  alpha/draft/faster)
    hold faster
    echo 'It is fast.' >SPEED.md
    reply Built '{"summary": "SPEED.md says so.", "commit": "Say how fast it is"}' ;;
esac
