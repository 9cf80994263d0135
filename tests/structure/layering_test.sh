#!/bin/sh
# Every #include follows the arrows between the layers.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/structure/expect.sh
. "$here/expect.sh"

check() {
	awk -f "$here/layering.awk" "$@"
}

cd "$here/fixtures"
expect_rejection "no files" check
expect_rejection "src/dsp/climbs.h:6: dsp may not include server/intake/receiver.h" check src/dsp/climbs.h
for header in ../engine/engine.h dsp/../patch/preset/rules.h earshot.h score/wav.h; do
	expect_rejection "$header" check src/dsp/climbs.h
done
expect_rejection "patch/preset may not include patch/route/router.h" check src/patch/preset/climbs.h
expect_rejection "a circle: base/first -> base/second -> base/first" check src/base/first.h src/base/second.h
check src/base/second.h

cd "$here/../.."
# shellcheck disable=SC2046 # no source has a space in its name
check $(for layers in demo effects probes src; do [ ! -d $layers ] || find $layers -name '*.[ch]'; done)
