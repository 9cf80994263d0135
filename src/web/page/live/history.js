// Stretches of the server's memory, each fetched as a report without sound.

import { readReport } from "../report/report.js";
import { LIVE_BINS_PER_S } from "./series.js";

const HISTORY_STRETCHES_MAX = 6;
const HISTORY_WAITING_MAX = 4;
const HISTORY_DEBOUNCE_MS = 250;
const HISTORY_IN_USE_MS = 1000;
const HISTORY_RETRY_MS = 3000;
/** A stretch serves a range unless it is so many times as long. */
const HISTORY_ZOOM_MAX = 8;
const HISTORY_STRETCH_MIN_S = 2;

/**
 * @typedef {object} HistoryStretch
 * @property {number} from which is its report's time 0
 * @property {number} to
 * @property {Take} take
 * @property {Map<Lane, Lane>} lanes the report's for each of ours
 * @property {number} usedMs
 *
 * @typedef {object} HistoryOwner
 * @property {() => LiveSpan} remembered
 * @property {() => LiveSpan[]} heard
 * @property {(stretch: HistoryStretch) => void} adopt fills in its lanes
 * @property {() => void} onChange
 *
 * @typedef {object} HistoryRequest
 * @property {LiveSpan} span
 * @property {LiveSpan} limits of its margins
 * @property {(stretch: HistoryStretch) => void} resolve
 * @property {(error: unknown) => void} reject
 */

/** @param {LiveSpan} span */
export function liveRangeQuery({ from, to }) {
	return `from=${Math.max(from, 0).toFixed(3)}&to=${Math.max(to, 0).toFixed(3)}`;
}

export class LiveHistory {
	/**
	 * @param {Connection} connection
	 * @param {HistoryOwner} owner
	 */
	constructor(connection, owner) {
		this.connection = connection;
		this.owner = owner;
		/** @type {HistoryStretch[]} the shortest first */
		this.stretches = [];
		/** @type {HistoryRequest[]} */
		this.waiting = [];
		this.isFetching = false;
		this.closing = new AbortController();
		/** @type {LiveSpan | null} */
		this.hole = null;
		this.isFilling = false;
		/** @type {LiveSpan | null} */
		this.blurred = null;
		this.blurTimer = 0;
		this.retryMs = 0;
		/** Why the last fetch failed, or empty. */
		this.failure = "";
	}

	close() {
		this.closing.abort(new Error("The server has been restarted."));
	}

	/** @param {LiveSpan} span */
	find({ from, to }) {
		const longest = HISTORY_ZOOM_MAX * Math.max(to - from, HISTORY_STRETCH_MIN_S);
		const stretch = this.stretches.find(
			(one) => one.from <= from + 1e-6 && one.to >= to - 1e-6 && one.to - one.from <= longest,
		);
		if (stretch) stretch.usedMs = performance.now();
		return stretch;
	}

	/**
	 * Nothing is known of that span. It is fetched soon, even if the view keeps moving.
	 * @param {LiveSpan} span
	 */
	fill({ from, to }) {
		if (this.isFilling || !this.mayTry()) return;
		if (!this.hole)
			setTimeout(async () => {
				const { hole } = this;
				this.isFilling = true;
				if (hole) await this.fillNow(hole).catch(() => {});
				this.hole = null;
				this.isFilling = false;
				this.owner.onChange();
			}, HISTORY_DEBOUNCE_MS);
		this.hole = { from: Math.min(from, this.hole?.from ?? from), to: Math.max(to, this.hole?.to ?? to) };
	}

	/**
	 * If a view needs all the stretches, one takes their place. Or each that is fetched would open another hole.
	 * @param {LiveSpan} hole
	 */
	async fillNow(hole) {
		const used = this.stretches.filter((one) => performance.now() - one.usedMs < HISTORY_IN_USE_MS);
		const joined = used.length < HISTORY_STRETCHES_MAX - 1 ? [] : used;
		const from = Math.min(hole.from, ...joined.map((one) => one.from));
		const to = Math.max(hole.to, ...joined.map((one) => one.to));
		// It ends where hearing began, so that none of its bins lies on both sides of that moment.
		const heard = this.owner.heard();
		const stretch = await this.stretchOf({ from, to }, {
			from: heard.filter((span) => span.to <= from).at(-1)?.to ?? 0,
			to: heard.find((span) => span.from >= to)?.from ?? Infinity,
		});
		this.stretches = this.stretches.filter((one) => one === stretch || !joined.includes(one));
	}

	/**
	 * The server knows that span better. It is fetched once the view has come to rest there.
	 * @param {LiveSpan} span
	 */
	sharpen(span) {
		const isAwaited = span.from === this.blurred?.from && span.to === this.blurred.to;
		if (isAwaited || !this.mayTry() || this.find(span)) return;
		this.blurred = span;
		clearTimeout(this.blurTimer);
		this.blurTimer = setTimeout(async () => {
			await this.stretchOf(span).catch(() => {});
			if (this.blurred === span) this.blurred = null;
		}, HISTORY_DEBOUNCE_MS);
	}

	mayTry() {
		return this.connection.state === "connected" && performance.now() >= this.retryMs;
	}

	/**
	 * One that holds as much of the span as the server remembers.
	 * @param {LiveSpan} span
	 * @param {LiveSpan} limits
	 * @returns {Promise<HistoryStretch>}
	 */
	stretchOf(span, limits = { from: 0, to: Infinity }) {
		const { from, to } = this.owner.remembered();
		const kept = { from: Math.max(span.from, from), to: Math.min(span.to, to) };
		if (!(kept.to > kept.from)) return Promise.reject(new Error("The server remembers nothing of that time."));
		const known = this.find(kept);
		if (known) return Promise.resolve(known);
		return new Promise((resolve, reject) => {
			this.waiting.push({ span: kept, limits, resolve, reject });
			if (this.waiting.length > HISTORY_WAITING_MAX)
				this.waiting.shift()?.reject(new Error("Later ranges were asked for."));
			this.work();
		});
	}

	/** The latest request first: it is the one that is being looked at. */
	async work() {
		if (this.isFetching) return;
		this.isFetching = true;
		for (let request; (request = this.waiting.pop()); ) {
			try {
				request.resolve(this.find(request.span) ?? (await this.fetch(request)));
				this.failure = "";
			} catch (error) {
				this.retryMs = performance.now() + HISTORY_RETRY_MS;
				this.failure = error instanceof Error ? error.message : String(error);
				request.reject(error);
			}
			this.owner.onChange();
		}
		this.isFetching = false;
	}

	/**
	 * With a margin, for a view that is then moved a little.
	 * @param {HistoryRequest} request
	 */
	async fetch({ span, limits }) {
		const remembered = this.owner.remembered();
		const margin = Math.max(span.to - span.from, HISTORY_STRETCH_MIN_S) / 2;
		const first = Math.floor(Math.max(span.from - margin, remembered.from) * LIVE_BINS_PER_S);
		const from = Math.max(first / LIVE_BINS_PER_S, limits.from);
		const end = Math.ceil((span.to + margin) * LIVE_BINS_PER_S);
		const to = Math.min(end / LIVE_BINS_PER_S, remembered.to, limits.to);
		const { signal } = this.closing;
		const response = await this.connection.request(`lanes?${liveRangeQuery({ from, to })}`, { signal });
		const report = readReport(new DOMParser().parseFromString(await response.text(), "text/html"));
		const damage = await report.damage;
		if (damage) throw new Error("The server's answer was cut short.");
		signal.throwIfAborted();

		/** @type {HistoryStretch} */
		const stretch = { from, to, take: report.takes[0], lanes: new Map(), usedMs: performance.now() };
		stretch.take.onChange = () => this.owner.onChange();
		const kept = this.stretches.sort((a, b) => b.usedMs - a.usedMs).slice(0, HISTORY_STRETCHES_MAX - 1);
		this.stretches = [...kept, stretch].sort((a, b) => a.to - a.from - (b.to - b.from));
		this.owner.adopt(stretch);
		return stretch;
	}

	/** @param {number} from */
	forget(from) {
		this.stretches = this.stretches.filter((stretch) => stretch.to > from);
	}
}
