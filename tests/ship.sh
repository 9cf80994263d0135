#!/bin/bash
# Builds what is shipped from a source tarball, installs it away from the sources, and uses it.
#
#   tests/ship.sh TARBALL CHECK...
#
#   tarball   configure, make and install, then "earshot run" with the sources gone
#   debs      the Debian packages: lintian, then dpkg in a root of their own. Needs debhelper and lintian
#   static    "./bootstrap static", then the programs in a root that holds nothing else, and sent by --via to
#             one that holds only BusyBox. Needs busybox, and root or user namespaces
#   musl      the headless tree on musl, whose programs are then heard by $EARSHOT (earshot). Needs musl-tools
#   jack1     configure refuses a JACK library that lacks what JACK 2 added
#
# CC, CFLAGS and JOBS are passed on. If KEEP names a directory, the packages and static programs are copied there.
set -euo pipefail

fail() {
	echo "ship.sh: $*" >&2
	exit 1
}

# says TEXT COMMAND...: whatever its exit status.
says() {
	local output

	output=$("${@:2}" 2>&1 | tr -d '\0') || true
	grep -qE -- "$1" <<<"$output" || fail "${*:2} did not say \"$1\": $output"
}

quietly() {
	"$@" >"$work/log" 2>&1 || { tail -n 40 "$work/log" >&2 && fail "this failed: $*"; }
}

keep() {
	[[ -z ${KEEP-} ]] || cp -r "$@" "$KEEP"
}

# hears BINDIR [RUN-OPTION]...: the probes and the command's own events reach the server, which makes a sound.
hears() {
	quietly "$1/earshot" run -o "$work/heard.wav" --record "$work/heard" --force "${@:2}" -- \
		sh -c "seq 20000000 | cksum; '$1/earshot-test' --rate 100 --seconds 0.3"
	quietly "$1/earshot" export "$work/heard"
	grep -q ',cpu\.' "$work/log" || fail "$1/earshot run heard no processor time"
	grep -q ',test\.tick,' "$work/log" || fail "$1/earshot run did not hear earshot-test"
	(($(tail -c +1000 "$work/heard.wav" | tr -d '\0' | wc -c) > 1000)) || fail "$1/earshot run made no sound"
}

check_tarball() {
	quietly ./configure --prefix="$work/prefix"
	quietly make -j"$jobs" install
	cd "$work" && rm -r source
	hears "$work/prefix/bin"
}

in_dpkg_root() {
	PATH=$PATH:/usr/sbin:/sbin quietly dpkg --root="$work/root" --log=/dev/null --force-not-root \
		--force-script-chrootless --force-depends "$@"
}

check_debs() {
	local bin=$work/root/usr/bin

	DEB_BUILD_OPTIONS="nocheck noautodbgsym parallel=$jobs ${DEB_BUILD_OPTIONS-}" \
		quietly dpkg-buildpackage --build=binary --no-sign
	cd "$work" && rm -r source
	keep ./*.deb
	lintian --fail-on error,warning ./*.changes
	! dpkg-deb --field earshot-probes_*.deb Depends Recommends | grep -E 'jack|liblo|sndfile' ||
		fail "earshot-probes needs audio libraries"
	# JACK 1's library would satisfy the dependency that dpkg works out by itself.
	says '(^|, )libjack-jackd2-0( \([^)]*\))?(,|$)' dpkg-deb --field earshot-server_*.deb Depends

	mkdir -p root/var/lib/dpkg
	in_dpkg_root --install earshot-probes_*.deb
	says 'built without the server' "$bin/earshot" serve
	says '^ok +preload' "$bin/earshot" doctor
	in_dpkg_root --install libearshot*.deb earshot-server_*.deb
	hears "$bin" --probes default,preload
	[[ ! -e root/etc ]] || fail "a unit was enabled: $(find root/etc)"

	echo '#include <earshot.h>
		int main(void) { return !earshot_register("a.b"); }' >user.c
	local libdir=(root/usr/lib/*-linux-*)
	quietly cc user.c -Iroot/usr/include -L"${libdir[0]}" -learshot -o user
	LD_LIBRARY_PATH=${libdir[0]} quietly ./user

	in_dpkg_root --purge earshot-server
	says 'built without the server' "$bin/earshot" serve
}

# With a network of its own, so that nothing else can be listening.
in_empty_root() {
	local as_root=()

	((EUID == 0)) || as_root=(--map-root-user)
	# shellcheck disable=SC2016 # for the inner shell
	PATH=$PATH:/usr/sbin:/sbin timeout 60 unshare "${as_root[@]}" --mount --net sh -ec \
		'ip link set lo up; mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"; exec chroot "$0" "$@"' \
		"$work/root" "$@"
}

# Its /tmp is noexec, and only /var/tmp will do. The near end is a static earshot too.
sends_itself_to_busybox() {
	local far=$work/far busybox as_root=()

	((EUID == 0)) || as_root=(--map-root-user)
	busybox=$(command -v busybox) || fail "busybox is not installed"
	mkdir -p "$far"/{bin,dev,proc,tmp,var/tmp} "$work/near/bin"
	cp "$work/root/e/earshot" "$work/near/bin"
	cp "$busybox" "$far/bin"
	{ ldd "$busybox" || true; } | { grep -o '/[^ ]*' || true; } | xargs -r cp --parents -t "$far"
	for name in sh env cat chmod head mkdir mktemp rm uname wc; do
		ln -s busybox "$far/bin/$name"
	done
	cat >"$work/enter" <<-'EOF'
		ip link set lo up; mount --rbind /proc far/proc; mount -t tmpfs -o noexec none far/tmp
		for name in null zero; do touch far/dev/$name; mount --bind /dev/$name far/dev/$name; done
		exec chroot far /bin/env -i PATH=/bin "$@"
	EOF
	echo hello | PATH=$PATH:/usr/sbin:/sbin quietly timeout 60 "$work/near/bin/earshot" run \
		--via "unshare ${as_root[*]} --mount --net sh -e enter" -- sh -c 'cat; echo /var/tmp/*/earshot-cpu'
	for line in '^hello$' '^/var/tmp/earshot\.[^*]*/earshot-cpu$' 'listening to sh with proc'; do
		says "$line" cat "$work/log"
	done
	rmdir "$far/var/tmp" || fail "--via left its programs behind"
}

check_static() {
	quietly ./bootstrap static
	mv build/prefix "$work/near"
	mkdir -p "$work"/root/{dev,proc}
	mv build/earshot-static "$work/root/e"
	cd "$work" && rm -r source
	keep root/e

	for name in cpu log net proc relay send test trace; do
		says "^earshot-$name [0-9]" in_empty_root "/e/earshot-$name" --version
	done
	says '^ok +proc' in_empty_root /e/earshot doctor
	says 'static build has no preload' in_empty_root /e/earshot doctor
	says 'static build cannot load libnats' in_empty_root /e/earshot-relay --nats nats://127.0.0.1
	says 'events went to the server' in_empty_root /e/earshot run -- /e/earshot-test --seconds 0.1
	echo 'ERROR: no disk' | says 'log\.error' in_empty_root /e/earshot-log --server -

	mkdir root/etc
	echo '127.0.0.1 speakers' >root/etc/hosts
	echo 'hosts: mdns4_minimal resolve' >root/etc/nsswitch.conf
	quietly in_empty_root /e/earshot-send --server speakers a.b
	says 'cannot find the host' in_empty_root /e/earshot-send --server nobody.invalid a.b
	sends_itself_to_busybox
}

# The probes that need a library are left out, since Debian has none of those for musl.
check_musl() {
	local bin=$work/prefix/bin

	# What Alpine has in linux-headers and bsd-compat-headers.
	mkdir -p "$work/include/sys"
	ln -s /usr/include/{linux,asm-generic,"$(gcc -print-multiarch)"/asm} "$work/include"
	ln -s "/usr/include/$(gcc -print-multiarch)/sys/queue.h" "$work/include/sys"
	quietly ./configure --disable-server --enable-werror --disable-dependency-tracking --prefix="$work/prefix" \
		CC=musl-gcc CPPFLAGS="-idirafter $work/include" PKG_CONFIG_LIBDIR=/nonexistent
	quietly make -j"$jobs" install
	cd "$work" && rm -r source

	echo '#include <earshot.h>
		#include <sys/wait.h>
		#include <unistd.h>
		int main(void)
		{
			if (earshot_open(NULL, NULL))
				return 1;
			earshot_emit(earshot_register(fork() ? "musl.parent" : "musl.child"), 0.5f);
			wait(NULL);
			return 0;
		}' >user.c
	quietly musl-gcc user.c -Iprefix/include -Lprefix/lib -Wl,-rpath,"$work/prefix/lib" -learshot -o user
	says '^ok +proc' "$bin/earshot" doctor
	quietly "${EARSHOT:-earshot}" run -o heard.wav --record heard --via "env PATH='$bin:/usr/bin:/bin'" -- \
		sh -c "seq 20000000 | cksum; ./user; earshot-send musl.send; earshot-test --rate 100 --seconds 0.3"
	for type in 'cpu\.[a-z]+' musl.parent musl.child musl.send test.tick; do
		says ",$type," "${EARSHOT:-earshot}" export heard
	done
}

check_jack1() {
	echo 'void jack_client_open(void) {}' >jack.c
	quietly cc -shared -fPIC jack.c -o libjack.so
	says 'error: this JACK library is JACK 1' ./configure JACK_CFLAGS=-I. JACK_LIBS="-L$PWD -ljack"
}

(($# >= 2)) || fail "usage: tests/ship.sh TARBALL (tarball | debs | static | musl | jack1)..."
tarball=$(realpath -e "$1")
jobs=${JOBS:-$(nproc)}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset EARSHOT_SERVER MAKEFLAGS
for check in "${@:2}"; do
	declare -F "check_$check" >/dev/null || fail "unknown check \"$check\""
	work=$scratch/$check
	mkdir -p "$work/source"
	cd "$work/source"
	tar -xf "$tarball" --strip-components=1
	"check_$check"
	echo "$check: works"
done
