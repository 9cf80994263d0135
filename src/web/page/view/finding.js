// The sentence that the page opens with, the figures under it, and the warnings.
import { byId, element, named, rebuild, setText, summaryText, visible } from "./dom.js";
import { counted, lengthText, momentText, roughFigure } from "./words.js";

/** @import { PageState } from "./state.js" */
/** @typedef {{sentence: string, facts: string[], isTrouble?: boolean}} Finding */

const RATE_OVER_S = 5;

/** @type {(take: Take, incident: Incident) => string} */
export const incidentWhen = (take, { start, end, repeats }) => [
	momentText(take, start),
	...(end - start >= 1 ? [`for ${lengthText(Math.round(end - start))}`] : []),
	...(repeats > 1 ? [`${repeats} times`] : []),
].join(" · ");

/** @type {(take: Take) => string} */
const typesAndSources = ({ types }) => `${counted(types.length, "type")} from ${
	counted(new Set(types.flatMap((lane) => lane.children.map(({ source }) => source))).size, "source")}`;

/** @type {(take: Take) => string} */
const takeTotals = (take) => `${counted(take.types.reduce((sum, { count }) => sum + count, 0), "event")} of ${
	typesAndSources(take)} in ${lengthText(take.to - take.from)}`;

/** @type {(take: Take, incident: Incident) => string} */
const incidentOrigin = (take, incident) => `${incident.causes[0]?.source ?? ""} at ${incidentWhen(take, incident)}`;

/** @type {(take: Take) => Finding} */
function reportFinding(take) {
	const [worst] = take.incidents;
	const count = take.incidents.length;
	if (!take.types.length)
		return { sentence: "There are no events in this run.", facts: ["Check that a probe was sending."] };
	if (!worst)
		return { sentence: take.profile || "Nothing stood out.", facts: ["No incident", takeTotals(take)] };
	return {
		sentence: worst.summary,
		facts: [incidentOrigin(take, worst), count > 1 ? `the most serious of ${count} incidents` : "",
			takeTotals(take)],
		isTrouble: true,
	};
}

/** @param {Comparison["functions"][number]} growth */
export function growthText({ state, function: name, file, line, peer, seconds: [before, after] }) {
	const place = file ? ` (${file.slice(file.lastIndexOf("/") + 1)}${line ? `:${line}` : ""})` : "";
	const doing = state === "busy" ? "was busy" : `waited (${peer ?? state})`;
	return `${name ?? "The program"}${place} ${doing} for ${lengthText(after)}, in place of ${lengthText(before)}`;
}

/** @type {(takes: Take[], comparison: Comparison) => Finding} */
function comparisonFinding([before, after], { causes, functions }) {
	const runs = [`before: ${takeTotals(before)}`, `after: ${takeTotals(after)}`];
	if (!causes.length && functions.length)
		return { sentence: growthText(functions[0]), facts: [functions[0].source, ...runs], isTrouble: true };
	if (!causes.length)
		return { sentence: "Nothing changed by more than chance.", facts: runs };
	return {
		sentence: causes[0].summary,
		facts: [causes[0].source, causes.length > 1 ? `the likeliest cause of ${causes.length} changes` : "", ...runs],
		isTrouble: true,
	};
}

/** @type {(take: Take) => number} NaN until it is known */
function recentRate(take) {
	let [events, seconds] = [0, 0];
	for (const lane of take.types) {
		const { count, step } = take.bins(lane, take.to - RATE_OVER_S, take.to, RATE_OVER_S * 10);
		const known = count.filter((each) => !Number.isNaN(each));
		events += known.reduce((sum, each) => sum + each, 0);
		seconds = Math.max(seconds, known.length * step);
	}
	return take.types.length ? events / seconds : 0;
}

/** @type {(live: Live) => Finding} */
function liveFinding({ connection, take }) {
	if (connection.state === "connecting")
		return { sentence: "Connecting…", facts: [] };
	if (connection.state !== "connected")
		return { sentence: "Not connected: nothing here is current.", facts: [], isTrouble: true };

	const rate = recentRate(take);
	const open = take.incidents.find(({ ongoing }) => ongoing);
	const [latest] = [...take.incidents].sort((a, b) => b.end - a.end);
	const flow = rate > 0 ? `${roughFigure(rate)} events a second, of ${typesAndSources(take)}` : "";
	if (open)
		return { sentence: open.summary, facts: [incidentOrigin(take, open), "it goes on", flow], isTrouble: true };
	return {
		sentence: rate === 0 ? "No events are arriving." : "Nothing unusual is going on.",
		facts: [flow, latest ? `the last incident was at ${momentText(take, latest.start)}: ${latest.summary}` : "",
			take.types.length ? "" : "Start a probe, or run a program with “earshot run”."],
	};
}

export class FindingView {
	/**
	 * @param {PageState} state
	 * @param {Comparison | null} comparison
	 */
	constructor(state, comparison) {
		this.state = state;
		this.comparison = comparison;
		this.shownFor = "";
	}

	update() {
		const { live, take, takes } = this.state;
		const warnings = [...new Set([...this.comparison?.unseen ?? [], ...take.warnings])];
		const moment = `${Math.floor(take.to)} ${take.incidents.length} ${take.types.length} ${live?.connection.state}`;
		rebuild(byId("warnings"), warnings, () => warnings.map((warning) => element("li", "", named(warning))));
		if (moment === this.shownFor)
			return;
		this.shownFor = moment;

		const { sentence, facts, isTrouble } = live ? liveFinding(live) :
			this.comparison ? comparisonFinding(takes, this.comparison) : reportFinding(take);
		const name = takes.map((each) => each.name).join(" → ");
		const profile = this.comparison?.functions.slice(0, 1).map(growthText).join("") ?? take.profile;
		rebuild(byId("finding"), sentence, () => [summaryText(sentence)]);
		rebuild(byId("facts"), facts, () => [named(facts.filter(Boolean).join(" · "))]);
		setText(byId("profile"), sentence === profile ? "" : profile);
		byId("finding").dataset.tone = isTrouble ? "trouble" : "calm";
		setText(byId("name"), name);
		if (!live)
			document.title = `${visible(name)} · Earshot`;
	}
}
