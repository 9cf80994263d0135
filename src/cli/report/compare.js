// Which cog of one recording is which of the other, and what changed.

const RATE_RATIO_MIN = 1.2;
const QUALITY_STEP_MIN = 0.025;
// On the scale of durations, this much quality is a doubling.
const QUALITY_DOUBLING = 0.043;
const STEP_WORDS = { duration: ["quicker", "slower"], size: ["smaller", "larger"], share: ["lower", "higher"] };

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

function judge([before, after], inputs) {
	if (!before || !after) {
		if (!listsEveryCog(inputs[before ? 1 : 0]))
			return { words: before ? "not listed after" : "not listed before", weight: 0 };
		return { words: before ? "gone" : "new", weight: Math.log10(1 + (before ?? after).total[0]) };
	}
	const [countBefore, qualityBefore] = before.total;
	const [countAfter, qualityAfter] = after.total;
	const doublings = Math.log2((countAfter / inputs[1].seconds) / (countBefore / inputs[0].seconds));
	const chance = 3 * Math.sqrt(1 / countBefore + 1 / countAfter) / Math.LN2;
	const step = qualityAfter - qualityBefore;
	const words = [];
	let weight = 0;
	if (Math.abs(doublings) > Math.max(Math.log2(RATE_RATIO_MIN), chance)) {
		words.push(`${figure(2 ** Math.abs(doublings))}× ${doublings > 0 ? "more" : "less"} often`);
		weight += Math.abs(doublings);
	}
	if (countBefore && countAfter && Math.abs(step) >= QUALITY_STEP_MIN) {
		words.push((STEP_WORDS[after.unit] ?? ["lighter", "heavier"])[step > 0 ? 1 : 0]);
		weight += Math.abs(step) / QUALITY_DOUBLING;
	}
	return { words: words.join(", ") || "much the same", weight };
}

function changeRows(rows, inputs) {
	const judged = rows.map((row) => ({ row, ...judge(row, inputs) })).sort((a, b) => b.weight - a.weight);
	return judged.map(({ row, words, weight }) => {
		const cogs = row.filter(Boolean);
		const sources = [...new Set(cogs.map((cog) => cog.source))].join(" → ");
		const both = (show) => element("td", "", row.map((cog, side) => (cog ? show(cog, side) : "–")).join(" → "));
		return element("tr", "",
			element("td", "", named(cogs[0].type), named(sources, "quiet")),
			element("td", weight ? "surprise" : "", words),
			both((cog, side) => figure(cog.total[0] / inputs[side].seconds)),
			both((cog) => inUnit(cog.total[1], cog.unit)),
			both((cog) => inUnit(cog.total[2], cog.unit)));
	});
}
