// Under the lanes: the selected range, with the chosen lane's spread and the flame graph.
import { announce, byId, darkScheme, fieldById, named, rebuild, setText } from "./dom.js";
import { partnerLane } from "./find_lane.js";
import { FlameGraph } from "./flame.js";
import { drawSpread, SPREAD_NOUNS } from "./spread.js";
import { laneText, lengthText, momentText } from "./words.js";

/** @import { PageState } from "./state.js" */
/** @import { TimeRange } from "./viewport.js" */

const QUERY_REST_MS = 120; // a drag asks once, when it rests

/** Runs the latest of what it is given, and drops the results of the rest. */
class LatestQuery {
	key = "";
	timer = 0;

	/**
	 * @param {unknown[]} about
	 * @param {() => Promise<() => void>} ask gives what shows the answer
	 */
	run(about, ask) {
		const key = JSON.stringify(about);
		if (key === this.key)
			return;
		clearTimeout(this.timer);
		this.timer = setTimeout(() => announce(ask().then((show) => key === this.key ? show() : undefined)),
			this.key ? QUERY_REST_MS : 0);
		this.key = key;
	}
}

export class InspectorView {
	/** @param {PageState} state */
	constructor(state) {
		this.state = state;
		this.flame = new FlameGraph();
		this.spreadQuery = new LatestQuery();
		this.flameQuery = new LatestQuery();
		this.redrawSpread = () => {};
		new ResizeObserver(() => this.redrawSpread()).observe(byId("spread"));
		darkScheme.addEventListener("change", () => this.redrawSpread());
		byId("range-play").onclick = () => state.selection && state.playRange(state.selection);
		byId("range-clear").onclick = () => {
			state.select(null);
			byId("lanes").focus({ preventScroll: true });
		};
		byId("range-zoom").onclick = () => {
			state.viewport.show(state.selection ?? state.extent);
			state.changed();
		};
	}

	/**
	 * What a spread is set against: the other run, or as long a time just before the range.
	 * @param {Lane} lane
	 * @param {TimeRange} range
	 */
	async rivalSpread(lane, { from, to }) {
		const { take, otherTake, otherShift, selection, side } = this.state;
		const partner = partnerLane(otherTake, lane);
		if (otherTake && partner) {
			const range = selection ? { from: from + otherShift, to: to + otherShift } : otherTake;
			return { name: side ? "before" : "after", spread: await otherTake.spread(partner, range.from, range.to) };
		}
		if (otherTake || from <= take.from)
			return null;

		const spread = await take.spread(lane, Math.max(from - Math.max(to - from, 5), take.from), from);
		return { name: "just before", spread };
	}

	/**
	 * @param {Lane} lane
	 * @param {TimeRange} range
	 */
	async askSpread(lane, range) {
		const { from, to } = range;
		const { take } = this.state;
		const [spread, rival] = await Promise.all([take.spread(lane, from, to), this.rivalSpread(lane, range)]);
		// A long report keeps its spreads in steps, which may be longer than the range.
		const length = spread.to - spread.from;
		const title = `${SPREAD_NOUNS[lane.unit]} of ${laneText(lane)}${
			length > 1.25 * (to - from) ? `, over ${lengthText(length)}` : ""}`;
		return () => {
			rebuild(byId("spread-title"), title, () => [named(title)]);
			this.redrawSpread = () => drawSpread(lane.unit, spread, rival);
			this.redrawSpread();
		};
	}

	/** @param {TimeRange} range */
	async askFlame({ from, to }) {
		const { take, takes, selection } = this.state;
		const roots = await Promise.all(takes.map((each) => selection ?
			each.flame(from - take.from + each.from, to - take.from + each.from) : each.flame(each.from, each.to)));
		const none = takes.length > 1 ? "One run, or both, has no stacks here." : "No stacks were sampled here.";
		return () => this.flame.show(roots, `${none} “earshot run” and earshot-cpu sample them.`);
	}

	update() {
		const { take, selection, live, side, inspectedLane: lane } = this.state;
		const range = selection ?? (live ? null : { from: take.from, to: take.to });
		const length = range ? range.to - range.from : 0;
		setText(byId("range"), selection ? `${momentText(take, selection.from, length / 10)} to ${
			momentText(take, selection.to, length / 10)} · ${lengthText(length)}` :
			`${live ? "" : "The whole run. "}Drag along the axis to select a range.`);
		for (const id of ["range-play", "range-zoom", "range-clear"])
			byId(id).hidden = !selection;
		fieldById("range-play").disabled = !take.player;
		byId("plots").hidden = !lane || (!range && !live?.connection.mayControl);
		byId("plots").classList.toggle("brief", !range);
		for (const id of ["spread", "quantiles", "flame-figure"])
			byId(id).hidden = !range;
		if (lane && range) {
			this.spreadQuery.run([range, laneText(lane), side], () => this.askSpread(lane, range));
			this.flameQuery.run([selection], () => this.askFlame(range));
		} else if (lane) {
			this.spreadQuery.key = "";
			rebuild(byId("spread-title"), laneText(lane), () => [named(laneText(lane))]);
		}
	}
}
