#!/usr/bin/env bash
# Prints the version of this checkout, or of the tag given, in a form that dpkg and rpm
# both accept and sort alike:
#
#   v1.2.3                1.2.3
#   v1.2.3-rc1            1.2.3~rc1
#   4 commits past v1.2.3 1.2.3+4.g0a1b2c3
#   no tag                0.0.0+20260301101500.g0a1b2c3   (the commit's time)
#   no git                0.0.0+unknown
#
# Changes that are not committed add "+dirty".
set -euo pipefail
cd "$(dirname "$0")/.."

describe() {
	# A copy of the source may lie inside some other repository.
	if [[ ! -e .git ]] || ! git rev-parse --quiet --verify HEAD >/dev/null 2>&1; then
		printf 0.0.0+unknown
		return
	fi
	local tag ahead commit
	commit=$(git rev-parse --short=7 HEAD)
	if tag=$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null); then
		ahead=$(git rev-list --count "$tag..HEAD")
		printf %s "$tag"
		((ahead == 0)) || printf +%s "$ahead.g$commit"
	else
		printf 0.0.0+%s "$(TZ=UTC git log -1 --no-show-signature --format=%cd --date=format-local:%Y%m%d%H%M%S).g$commit"
	fi
	[[ -z $(git status --porcelain --untracked-files=no) ]] || printf +dirty
}

given=${1:-$(describe)}
version=${given#v}
version=${version/-/\~}
version=${version//-/.}
if [[ ! $version =~ ^[0-9][0-9A-Za-z.+~]*$ ]]; then
	echo "\"$given\" cannot be a package's version; give one such as 1.2.3 or 1.2.3-rc1" >&2
	exit 1
fi
echo "$version"
