// The lanes of a live take, and what has been heard of them.

import { LIVE_BINS_PER_S, LiveSeries } from "./series.js";
import { spansWith, spansWithin, spansWithout } from "./spans.js";

/** @type {Lane["level"][]} */
const LIVE_LEVELS = ["type", "source", "detail"];
/** @type {Unit[]} */
const LIVE_UNITS = ["quality", "duration", "size", "share"];
const LIVE_QUALITY_STEPS = 10000;
/** Of 35 kB each. The server follows fewer lanes than this at one time. */
const LIVE_SERIES_MAX = 2560;

/**
 * @typedef {object} LiveLane
 * @property {Lane} lane
 * @property {LiveLane | null} parent
 * @property {Map<string, LiveLane>} children
 * @property {LiveSeries | null} series
 * @property {LiveSpan[]} followed when the server gave it a lane
 * @property {LiveLabel | null} label the latest
 */

export class LiveLanes {
	constructor() {
		/** @type {Map<string, LiveLane>} */
		this.types = new Map();
		/** @type {Map<Lane, LiveLane>} each after its parent */
		this.all = new Map();
		/** @type {Map<number, LiveLane>} those that the server follows now */
		this.byId = new Map();
		/** @type {LiveSpan[]} when every frame came */
		this.heard = [];
		/** @type {LiveSpan[][]} for each level, when a lane that was not followed may have had events */
		this.partial = [[], [], []];
		this.wholeBin = 0;
		this.bin = 0;
		this.hasNews = false;
	}

	/**
	 * Finds or adds it.
	 * @param {LiveLane | null} parent
	 * @param {string} name
	 */
	child(parent, name) {
		const siblings = parent?.children ?? this.types;
		const known = siblings.get(name);
		if (known) return known;
		const above = parent?.lane ?? null;
		const level = LIVE_LEVELS[above ? LIVE_LEVELS.indexOf(above.level) + 1 : 0];
		/** @type {Lane} */
		const lane = {
			level,
			type: above?.type ?? "",
			source: above?.source ?? "",
			detail: "",
			unit: above?.unit ?? "quality",
			effect: above?.effect ?? "",
			count: 0,
			parent: above,
			children: [],
		};
		lane[level] = name;
		/** @type {LiveLane} */
		const added = { lane, parent, children: new Map(), series: null, followed: [], label: null };
		siblings.set(name, added);
		this.all.set(lane, added);
		return added;
	}

	/** @param {number} id */
	release(id) {
		const entry = this.byId.get(id);
		if (entry) entry.followed = spansWithin(entry.followed, -Infinity, this.bin / LIVE_BINS_PER_S);
		this.byId.delete(id);
	}

	/**
	 * @param {LiveLabel} label
	 * @param {number} bin
	 */
	follow(label, bin) {
		const [id, parentId, name, unit, effect] = label;
		const entry = this.child(this.byId.get(parentId) ?? null, name);
		const { lane } = entry;
		if (!this.byId.has(id)) {
			// While others are left out, it may have been one of them for a part of the last bin.
			const wasPartial = this.partial[LIVE_LEVELS.indexOf(lane.level)].at(-1)?.to === this.bin / LIVE_BINS_PER_S;
			entry.followed = spansWith(entry.followed, (wasPartial ? bin + 1 : this.bin) / LIVE_BINS_PER_S, Infinity);
		}
		this.byId.set(id, entry);
		entry.label = label;
		if (unit) lane.unit = LIVE_UNITS[unit] ?? "quality";
		lane.effect = effect === "none" ? "" : effect;
		this.hasNews = true;
	}

	/**
	 * Call it before a frame that does not follow on from the last. That one has a key.
	 * @param {number} wholeBin
	 */
	resume(wholeBin) {
		for (const id of this.byId.keys()) this.release(id);
		this.wholeBin = Math.max(wholeBin, this.bin);
	}

	/** @param {LiveFrame} frame */
	take({ bin, gone, labels, partial, rows }) {
		for (const id of gone) this.release(id);
		for (const label of labels) this.follow(label, bin);
		for (let i = 0; i < rows.length; i += 5) {
			const entry = this.byId.get(rows[i]);
			if (!entry || bin + rows[i + 1] < this.wholeBin) continue;
			entry.series ??= new LiveSeries();
			const mean = rows[i + 3] / LIVE_QUALITY_STEPS;
			entry.series.add(bin + rows[i + 1], rows[i + 2], mean, rows[i + 4] / LIVE_QUALITY_STEPS);
			this.hasNews ||= !entry.lane.count;
			entry.lane.count += rows[i + 2];
		}
		const from = Math.max(this.bin, this.wholeBin) / LIVE_BINS_PER_S;
		const to = bin / LIVE_BINS_PER_S;
		this.heard = spansWith(this.heard, from, to);
		this.partial = this.partial.map((spans, level) =>
			partial.slice(0, level + 1).includes(true) ? spansWith(spans, from, to) : spans,
		);
		this.bin = bin;
	}

	/**
	 * Its own while the server follows it, or else that of the lane above it.
	 * @param {Lane | null} lane
	 * @returns {LiveLabel | null}
	 */
	labelOf(lane) {
		const entry = lane && this.all.get(lane);
		if (entry?.label && this.byId.get(entry.label[0]) === entry) return entry.label;
		return lane && this.labelOf(lane.parent);
	}

	/**
	 * When its series has all of its events.
	 * @param {LiveLane} entry
	 */
	knownOf({ lane, followed }) {
		return spansWithout(this.heard, spansWithout(this.partial[LIVE_LEVELS.indexOf(lane.level)], followed));
	}

	/**
	 * Forgets what came before a time, the lanes that are left with nothing, and the series that there is no room for.
	 * @param {number} from
	 * @param {Set<Lane>} named these stay
	 */
	forget(from, named) {
		const followed = new Set(this.byId.values());
		const entries = [...this.all.values()];
		const withSeries = entries.filter((entry) => entry.series);
		const spare = withSeries.filter((entry) => !followed.has(entry)).sort((a, b) => a.lane.count - b.lane.count);
		for (const entry of spare.slice(0, Math.max(withSeries.length - LIVE_SERIES_MAX, 0))) {
			const level = LIVE_LEVELS.indexOf(entry.lane.level);
			for (const span of entry.followed) this.partial[level] = spansWith(this.partial[level], span.from, span.to);
			entry.series = null;
			entry.followed = [];
			entry.lane.count = 0;
		}
		for (const entry of entries.reverse()) {
			const { lane, parent, children } = entry;
			entry.followed = spansWithin(entry.followed, from, Infinity);
			if (lane.count || children.size || followed.has(entry) || named.has(lane)) continue;
			(parent?.children ?? this.types).delete(lane[lane.level]);
			this.all.delete(lane);
		}
		// The oldest bin that is kept may begin a little earlier.
		this.heard = spansWithin(this.heard, from - 10, Infinity);
		this.partial = this.partial.map((spans) => spansWithin(spans, from, Infinity));
	}

	/**
	 * Sorts the lanes that have something to show into their parents, and returns the types.
	 * @param {Set<Lane>} named
	 * @param {Map<string, LiveLane>} siblings
	 * @returns {Lane[]}
	 */
	arrange(named, siblings = this.types) {
		for (const { lane, children } of siblings.values()) {
			lane.children = children.size ? this.arrange(named, children) : lane.children.length ? [] : lane.children;
			if (lane.level === "type" && lane.children.length) lane.effect = liveTypeEffect(lane);
		}
		this.hasNews = false;
		return [...siblings.values()]
			.map((entry) => entry.lane)
			.filter((lane) => lane.count > 0 || lane.children.length || named.has(lane))
			.sort((a, b) => b.count - a.count);
	}
}

/** @param {Lane} type */
function liveTypeEffect(type) {
	/** @type {Map<string, number>} */
	const counts = new Map();
	for (const { effect, count } of type.children) counts.set(effect, (counts.get(effect) ?? 0) + count);
	return [...counts].sort((a, b) => b[1] - a[1])[0][0];
}
