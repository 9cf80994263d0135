// Which cog of one recording is which of the other, and what changed.

// A row has a cog, or undefined, for each input. Hosts and process numbers differ from run to run, so cogs
// pair by source, then by program, then by type alone, wherever that leaves no doubt.
function matchCogs(inputs) {
	if (inputs.length === 1)
		return inputs[0].cogs.map((cog) => [cog]);

	const program = (source) => source.slice(source.indexOf("/") + 1);
	const likenesses = [(source) => source, program, (source) => program(source).replace(/\d+/g, ""), () => ""];
	const partners = new Map();
	for (const likeness of likenesses) {
		const groups = new Map();
		inputs.forEach((input, side) => {
			for (const cog of input.cogs.filter((each) => !partners.has(each))) {
				const key = JSON.stringify([cog.type, likeness(cog.source)]);
				if (!groups.has(key))
					groups.set(key, [[], []]);
				groups.get(key)[side].push(cog);
			}
		});
		for (const [before, after] of groups.values())
			if (before.length === 1 && after.length === 1)
				partners.set(before[0], after[0]).set(after[0], before[0]);
	}
	return [
		...inputs[0].cogs.map((cog) => [cog, partners.get(cog)]),
		...inputs[1].cogs.filter((cog) => !partners.has(cog)).map((cog) => [undefined, cog]),
	];
}

const listsEveryCog = (input) => !input.hasMoreCogs && input.cogs.length >= input.cogCount;

/**
 * The rows of the table of what "earshot diff" finds.
 * @param {{causes: {summary: string, source: string, note: string}[], unseen: string[]}} comparison
 * @returns {HTMLElement[]}
 */
function changeRows({ causes, unseen }) {
	const remarks = causes.length ? unseen : ["Nothing changed by more than chance.", ...unseen];
	return [
		...causes.map(({ summary, source, note }) => element("tr", "",
			element("td", "", named(summary), named(note, "quiet")), element("td", "", named(source)))),
		...remarks.map((remark) => element("tr", "quiet", element("td", "", remark), element("td", ""))),
	];
}
