# Names each #include that goes against the arrows between the layers, and each circle between modules.
# Paths start at the top of the tree. A module is a .c file and its header.

BEGIN {
	# What each layer uses directly. It may also use whatever those may.
	# A subfolder that is not named here is part of the folder above it.
	uses["base"] = ""
	uses["wire"] = "base"
	uses["net"] = "wire"
	uses["osc"] = "net"
	uses["lib"] = "net earshot.h"
	uses["bus"] = "net"
	uses["otlp"] = "wire fleet"
	uses["probes"] = "lib bus otlp"
	uses["demo"] = "net earshot.h"
	uses["dsp"] = "wire"
	uses["effects"] = "dsp"
	uses["engine"] = "dsp"
	uses["fleet"] = "wire"
	uses["patch/sample"] = "dsp"
	uses["patch/preset"] = "patch/sample engine"
	uses["patch/file"] = "patch/preset"
	uses["patch/route"] = "patch/preset insight"
	uses["score/csv"] = "wire"
	uses["score/recording"] = "wire"
	uses["score"] = "score/csv score/recording otlp"
	uses["score/memory"] = "score"
	uses["insight"] = "fleet"
	uses["findings"] = "insight score"
	uses["server/play"] = "patch/preset"
	uses["server/state"] = "server/play patch/route patch/file insight score/memory net"
	uses["server/intake"] = "server/state bus"
	uses["audio"] = "base"
	uses["server/output"] = "server/state audio"
	uses["server/control"] = "server/output osc"
	uses["server/commands"] = "server/control"
	uses["web"] = "base"
	uses["server/web"] = "server/state web"
	uses["server/web_service"] = "server/commands server/web findings"
	uses["server"] = "server/web_service server/intake"
	uses["cli"] = "server effects probes demo"

	if (ARGC < 2) {
		print "no files to check"
		offended = 1
		exit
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

function module_of(path) {
	sub(/^src\//, "", path)
	# The public header includes nothing of ours, so the library's parts may include it.
	if (path != "lib/earshot.h")
		sub(/\.[ch]$/, "", path)
	return path
}

function layer_of(path) {
	sub(/^src\//, "", path)
	while (!(path in uses) && sub(/\/[^\/]*$/, "", path))
		continue
	return path
}

function offend(what) {
	print FILENAME ":" FNR ": " what
	offended = 1
}

function find_circles(module, trail,    next_modules, n, i) {
	if (visited[module] == "open") {
		print "a circle: " substr(trail, index(trail, " " module " ->") + 1) " " module
		offended = 1
	}
	if (visited[module])
		return
	visited[module] = "open"
	n = (module in includes) ? split(includes[module], next_modules, " ") : 0
	for (i = 1; i <= n; i++)
		find_circles(next_modules[i], trail " " module " ->")
	visited[module] = "done"
}

FNR == 1 {
	layer = layer_of(FILENAME)
	module = modules[++n_files] = module_of(FILENAME)
	if (!(layer in uses))
		offend("the layer " layer " has no arrows in layering.awk")
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
	match($0, /["<][^">]*/)
	header = substr($0, RSTART + 1, RLENGTH - 1)
	quoted = substr($0, RSTART, 1) == "\""
	target = header == "lib/earshot.h" ? "earshot.h" : layer_of(header)
	# The system has a <net/if.h> too.
	is_ours = quoted || target == "earshot.h" || (target in uses && target != "net")

	if (header ~ /(^|\/)\.\.\//)
		offend(header " must be named from its layer")
	else if (target == "config.h" || target == "generated")
		next
	else if (is_ours && !reaches(layer, target))
		offend(layer " may not include " header)
	else if (layer == "cli" && target ~ /^server\//)
		offend("cli may start a server, but not include " header)
	if (is_ours && module_of(header) != module)
		includes[module] = includes[module] " " module_of(header)
}

END {
	for (file = 1; file <= n_files; file++)
		find_circles(modules[file], "")
	exit offended
}
