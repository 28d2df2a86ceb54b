#!/bin/sh
# Cargo starts each test program through this. It keeps the program, which says what its counters
# count. That of a documentation test is deleted as soon as it has run.

ln -f "$1" "$PAIRCODE_COVERAGE/$$.program" 2>/dev/null || cp "$1" "$PAIRCODE_COVERAGE/$$.program"
exec "$@"
