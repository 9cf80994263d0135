# Puts the page into one file. A line "@style FILE" becomes that file. A line "@script FILE" becomes that module,
# after the modules that it imports. They share one scope, so "import" and "export" are dropped.

function normal(path) {
	while (sub(/\/\.\//, "/", path) || sub(/[^\/.][^\/]*\/\.\.\//, "", path))
		continue
	return path
}

function read(path,    line, text, status) {
	while ((status = (getline line <path)) > 0)
		text = text line "\n"
	if (status < 0) {
		print "cannot read " path >"/dev/stderr"
		exit 1
	}
	close(path)
	return text
}

function add_module(path,    folder, lines, n, i, is_import, imported, text) {
	if (path in added)
		return
	added[path] = 1
	folder = path
	sub(/[^\/]*$/, "", folder)
	n = split(read(path), lines, "\n")
	for (i = 1; i < n; i++) {
		is_import = is_import || lines[i] ~ /^import /
		if (!is_import) {
			sub(/^export /, "", lines[i])
			text = text lines[i] "\n"
		} else if (match(lines[i], /from "[^"]*";$/)) {
			imported = substr(lines[i], RSTART + 6, RLENGTH - 8)
			add_module(normal(folder imported))
			is_import = 0
		}
	}
	printf "%s", text
}

$1 == "@style" { printf "%s", read("./" $2); next }
$1 == "@script" { add_module("./" $2); next }
{ print }
