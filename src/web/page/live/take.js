// All that a live server remembers, as one take.

import { LiveHistory } from "./history.js";
import { LiveLanes } from "./lanes.js";
import { sameListOr } from "./lists.js";
import { LIVE_BINS_PER_S } from "./series.js";
import { spansWith, spansWithin, spansWithout } from "./spans.js";
import { composeLiveBins } from "./timeline.js";

const LIVE_SPAN_S = 3600;
const LIVE_OPENING_S = 60;
/** A range that ends this near the present moves with it, so finer bins would come too late. */
const LIVE_FOLLOWING_S = 0.5;
const LIVE_RECOUNTS_AT_ONCE = 64;
const LIVE_SPREAD_BUCKETS = 100;
const LIVE_LEFT_OUT = [
	"Of so many types, only the busiest have lanes. The rest count as “(other types)”.",
	"Of so many sources, only the busiest, the odd and those in an incident have lanes. All count for their type.",
	"Of so many details, only the busiest and those in an incident have lanes. All count for their source.",
];

/** @implements {Take} */
export class LiveTake {
	/** @param {Connection} connection */
	constructor(connection) {
		this.connection = connection;
		this.onChange = () => {};
		this.name = "";
		this.from = 0;
		this.to = 0;
		/** @type {Lane[]} */
		this.types = [];
		/** @type {LiveIncidents["incidents"]} */
		this.incidents = [];
		this.profile = "";
		/** @type {string[]} */
		this.warnings = [];
		/** @type {LiveSpan[]} */
		this.gaps = [];
		/** @type {Sound[]} */
		this.sounds = [];
		/** @type {Player | null} */
		this.player = null;

		/** @type {number | null} */
		this.clockMs = null;
		this.remembers = false;
		this.replayFailure = "";
		/** @type {string[]} */
		this.unseen = [];
		/** @type {Set<Lane>} those that incidents name */
		this.named = new Set();
		/** @type {Lane[]} those whose count is still to be worked out in this round */
		this.uncounted = [];
		this.arrangedAt = -Infinity;
		this.hasOpened = false;
		this.lanes = new LiveLanes();
		this.history = this.newHistory();
	}

	newHistory() {
		return new LiveHistory(this.connection, {
			remembered: () => this,
			heard: () => this.lanes.heard,
			adopt: (stretch) => this.adopt(stretch),
			onChange: () => this.onChange(),
		});
	}

	/** For a server that has been started again, whose times begin anew. */
	startAfresh() {
		this.history.close();
		this.history = this.newHistory();
		this.lanes = new LiveLanes();
		this.types = [];
		this.incidents = [];
		this.gaps = [];
		this.unseen = [];
		this.named = new Set();
		this.uncounted = [];
		this.arrangedAt = -Infinity;
		this.hasOpened = false;
	}

	/** @param {LiveFrame} frame */
	takeFrame(frame) {
		const { lanes, history } = this;
		lanes.take(frame);
		this.name = frame.key?.host ?? this.name;
		// The server reads two clocks for it, so it wavers.
		if (this.clockMs === null || Math.abs(frame.clock - this.clockMs) > 2) this.clockMs = frame.clock;
		this.remembers = frame.remembered !== undefined;
		this.to = frame.bin / LIVE_BINS_PER_S;
		const heardFrom = Math.max(lanes.heard[0]?.from ?? this.to, this.to - LIVE_SPAN_S);
		this.from = Math.min(frame.remembered ?? heardFrom, this.to);
		if (!this.hasOpened && this.remembers && lanes.heard.length) {
			this.hasOpened = true;
			history.fillNow({ from: this.to - LIVE_OPENING_S, to: lanes.heard[0].from }).catch(() => {});
		}
		if (!this.uncounted.length) this.uncounted = [...lanes.all.keys()];
		for (const lane of this.uncounted.splice(-LIVE_RECOUNTS_AT_ONCE)) this.recount(lane);
		if (this.to >= this.arrangedAt + 1) this.tidy();
		else if (lanes.hasNews) this.types = lanes.arrange(this.named);

		const warnings = [
			...this.unseen,
			...LIVE_LEFT_OUT.filter((_, level) => frame.partial[level]),
			history.failure && `The past could not be fetched: ${history.failure}`,
			this.replayFailure && `The replay stopped: ${this.replayFailure}`,
		].filter(Boolean);
		this.warnings = sameListOr(this.warnings, warnings);
	}

	tidy() {
		this.arrangedAt = this.to;
		this.history.forget(this.from);
		this.lanes.forget(this.from, this.named);
		this.types = this.lanes.arrange(this.named);
		if (this.gaps[0]?.to < this.from) this.gaps = this.gaps.slice(1);
		// A sentence on a small part would pass for one on the whole.
		const longest = this.history.stretches.at(-1);
		const isMost = longest && longest.to - Math.max(longest.from, this.from) >= (this.to - this.from) / 2;
		this.profile = isMost ? longest.take.profile : "";
	}

	/** @param {LiveIncidents} message */
	takeIncidents({ incidents, unlisted, unseen, gap }) {
		const former = new Map(this.incidents.map((incident) => [incident.id, incident]));
		this.incidents = incidents.map((incident) => Object.assign(former.get(incident.id) ?? {}, incident));
		this.unseen = [...unseen, unlisted ? `${unlisted} lesser incidents are only in earshot what.` : ""];
		if (gap && gap.to > this.from) this.gaps = spansWith(this.gaps, gap.from, gap.to);
		this.named = new Set();
		for (const { type, source, detail } of incidents.flatMap((incident) => incident.causes)) {
			let entry = this.lanes.child(null, type);
			// "*" stands for all sources, and one that starts with it for all of a program.
			const isCrowd = source === "*" || source.startsWith("*/");
			if (!isCrowd) entry = this.lanes.child(entry, source);
			if (!isCrowd && detail) entry = this.lanes.child(entry, detail);
			this.named.add(entry.lane);
		}
		this.types = this.lanes.arrange(this.named);
	}

	/** @param {import("./history.js").HistoryStretch} stretch */
	adopt(stretch) {
		/** @type {(own: Lane, parent: import("./lanes.js").LiveLane | null) => void} */
		const adoptLane = (own, parent) => {
			const entry = this.lanes.child(parent, own[own.level]);
			stretch.lanes.set(entry.lane, own);
			if (own.unit !== "quality") entry.lane.unit = own.unit;
			if (!entry.label) entry.lane.effect = own.effect;
			entry.lane.count = Math.max(entry.lane.count, own.count);
			for (const child of own.children) adoptLane(child, entry);
		};
		for (const type of stretch.take.types) adoptLane(type, null);
		for (const gap of stretch.take.gaps)
			this.gaps = spansWith(this.gaps, stretch.from + gap.from, stretch.from + gap.to);
		this.tidy();
	}

	/**
	 * @param {Lane} lane
	 * @param {LiveSpan} range
	 * @param {number} nBins
	 */
	compose(lane, range, nBins) {
		const whole = { from: this.from, to: this.to };
		return composeLiveBins({ lanes: this.lanes, stretches: this.history.stretches, whole }, lane, range, nBins);
	}

	/** @param {Lane} lane */
	recount(lane) {
		lane.count = Math.round(this.compose(lane, this, 1).sums.count.reduce((total, count) => total + count, 0));
	}

	/** @param {number} time */
	clock(time) {
		return this.clockMs === null ? null : this.clockMs + 1000 * time;
	}

	/** @type {Take["bins"]} */
	bins(lane, from, to, nBins) {
		const { sums, unknown, isBlurred } = this.compose(lane, { from, to }, nBins);
		for (const span of unknown) sums.add(span.from, span.to, NaN, 0, 0);
		if (this.remembers) this.fetchLacking({ from, to }, unknown, isBlurred);
		return sums.binsOf(this);
	}

	/**
	 * @param {LiveSpan} range
	 * @param {LiveSpan[]} unknown
	 * @param {boolean} isBlurred
	 */
	fetchLacking(range, unknown, isBlurred) {
		const { history, lanes } = this;
		// What is unknown of only one lane grows for as long as the server leaves that out, so it is no hole.
		const holes = spansWithout(unknown, [...lanes.heard, ...history.stretches]);
		const [shown] = spansWithin([range], this.from, this.to);
		// Just after a connection, the last hole is still growing.
		if (lanes.bin <= lanes.wholeBin) return;
		const isFollowing = range.to > this.to - LIVE_FOLLOWING_S;
		if (holes.length) history.fill({ from: holes[0].from, to: holes[holes.length - 1].to });
		else if (shown && !isFollowing && (isBlurred || unknown.length)) history.sharpen(shown);
	}

	/** @type {Take["spread"]} */
	async spread(lane, from, to) {
		if (!this.remembers) throw new Error("This server remembers nothing, as it was started with --memory 0.");
		const stretch = await this.history.stretchOf({ from, to });
		const own = stretch.lanes.get(lane);
		const start = Math.max(from, stretch.from);
		const end = Math.min(to, stretch.to);
		if (!own) return { from: start, to: end, count: new Float64Array(LIVE_SPREAD_BUCKETS) };
		const spread = await stretch.take.spread(own, start - stretch.from, end - stretch.from);
		// A report ends with its last event, and the silence after that is covered too.
		return { from: spread.from + stretch.from, to: Math.max(spread.to + stretch.from, end), count: spread.count };
	}

	/** @type {Take["flame"]} */
	async flame(from, to) {
		if (!this.remembers) return null;
		const stretch = await this.history.stretchOf({ from, to });
		return stretch.take.flame(Math.max(from - stretch.from, 0), Math.min(to, stretch.to) - stretch.from);
	}
}
