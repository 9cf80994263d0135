// Prints what Chrome's trace engine finds in a file: each thread's tree of calls, in microseconds.
const [analyzer, file] = [require.resolve("@paulirish/trace_engine/analyze-trace.mjs"), process.argv[2]];

const tree = (node) => [node.entry.name, node.entry.dur ?? 0, node.children.map(tree)];

import(analyzer).then(async () => {
	const { TraceModel } = await import(require.resolve("@paulirish/trace_engine/models/trace/trace.js"));
	const model = TraceModel.Model.createWithAllHandlers();
	await model.parse(JSON.parse(require("fs").readFileSync(file, "utf8")).traceEvents);
	const { processes } = model.parsedTrace().data.Renderer;
	const threads = [...processes.values()].flatMap((each) => [...each.threads.values()]);
	console.log(JSON.stringify(Object.fromEntries(threads.map((each) => [each.name, [...each.tree.roots].map(tree)]))));
});
