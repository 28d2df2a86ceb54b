#!/bin/sh
# Moves the index, the files and the branch to a new commit, or leaves all three as they are.
# Its stdin is the lock on landing, which git must not get: it may leave a daemon behind.
exec 9<&0 </dev/null
branch=$1 old=$2 new=$3 files=$4 reason=$5
git() { command git "$@" 9<&-; }

if [ "$(git symbolic-ref --quiet HEAD)" != "refs/heads/$branch" ] || [ "$(git rev-parse HEAD)" != "$old" ]; then
  echo "HEAD has moved meanwhile; run it again"
  exit 1
fi
git update-index -q --refresh >/dev/null
git read-tree -n -m "$files" "$old" "$new" || exit 1
# If this fails, some files may have been written. Status 3 has the caller put them back.
git read-tree -m "$files" "$old" "$new" || exit 3
git update-ref -m "$reason" HEAD "$new" "$old"
status=$?
# The user may have committed meanwhile, with or without the files that were just staged.
[ $status = 0 ] || git read-tree -m "$files" "$new" HEAD
git update-index -q --refresh >/dev/null
[ $status = 0 ] || exit 1
