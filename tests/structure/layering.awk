# Names each #include that goes against the arrows between the layers. Paths start at the top of the tree.

BEGIN {
	# What each layer uses directly. It may also use whatever those may.
	uses["base"] = ""
	uses["wire"] = "base"
	uses["lib"] = "wire earshot.h"
	uses["bus"] = "wire"
	uses["probes"] = "lib bus"
	uses["demo"] = "wire earshot.h"
	uses["dsp"] = "wire"
	uses["effects"] = "dsp"
	uses["engine"] = "dsp"
	uses["fleet"] = "wire"
	uses["patch"] = "engine fleet"
	uses["score"] = "wire"
	uses["insight"] = "fleet"
	uses["server"] = "patch score insight bus"
	uses["cli"] = "server effects probes demo"

	if (ARGC < 2) {
		print "no files to check"
		exit 1
	}
}

function reaches(from, to,    next_layers, n, i) {
	if (from == to)
		return 1
	n = (from in uses) ? split(uses[from], next_layers, " ") : 0
	for (i = 1; i <= n; i++)
		if (reaches(next_layers[i], to))
			return 1
	return 0
}

function layer_of(path) {
	sub(/^src\//, "", path)
	sub(/\/.*/, "", path)
	return path
}

function offend(what) {
	print FILENAME ":" FNR ": " what
	offended = 1
}

FNR == 1 {
	layer = layer_of(FILENAME)
	if (!(layer in uses))
		offend("the layer " layer " has no arrows in layering.awk")
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
	match($0, /["<][^">]*/)
	header = substr($0, RSTART + 1, RLENGTH - 1)
	quoted = substr($0, RSTART, 1) == "\""
	target = header == "lib/earshot.h" ? "earshot.h" : layer_of(header)

	if (header ~ /(^|\/)\.\.\//)
		offend(header " must be named from its layer")
	else if (target == "config.h" || target == "generated")
		next
	else if ((quoted || target in uses || target == "earshot.h") && !reaches(layer, target))
		offend(layer " may not include " header)
}

END {
	if (offended)
		exit 1
}
