# shellcheck shell=sh

# expect_rejection TEXT COMMAND...: a check proves nothing until it is seen to fail, and to name the cause.
expect_rejection() {
	text=$1
	shift
	if output=$("$@" 2>&1); then
		echo "passed, but should have failed: $*"
		exit 1
	fi
	case $output in
	*"$text"*) ;;
	*) echo "failed without saying \"$text\": $output" && exit 1 ;;
	esac
}
