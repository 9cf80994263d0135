// The server's mix, and orders that change it.

import { sameListOr } from "./lists.js";

/** The server's own level for silence. */
const LIVE_SILENT_DB = -120;
const LIVE_METER_RANGE_DB = 60;

/**
 * A zero byte parts the fields. In a pattern, any control character and any stray byte stand for one another.
 * @param {string[]} fields
 */
function liveOrderBody(fields) {
	return fields.map((field) => field.replaceAll("\0", "\x01").replaceAll("\ufffd", "\x01")).join("\0");
}

/** @implements {Mix} */
export class LiveMix {
	/**
	 * @param {Connection} connection
	 * @param {(lane: Lane) => LiveLabel | null} labelOf
	 */
	constructor(connection, labelOf) {
		this.connection = connection;
		this.labelOf = labelOf;
		/** @type {Channel} */
		this.master = { name: "", db: 0, mute: false, solo: false, level: 0 };
		/** @type {Channel[]} */
		this.effects = [];
		this.preset = "";
		/** @type {string[]} */
		this.presets = [];
		/** @type {Promise<unknown>} the last order, so that they are obeyed in turn */
		this.latest = Promise.resolve();
		/** @type {Map<string, {value: number, outcome: Promise<string>}>} levels that wait for their turn */
		this.faders = new Map();
	}

	/** @param {LiveFrame} frame */
	takeFrame({ presets, channels, meters }) {
		this.preset = presets?.current ?? this.preset;
		if (presets) this.presets = sameListOr(this.presets, presets.known);
		if (channels) {
			const former = [this.master, ...this.effects];
			const [, ...effects] = channels.map(({ name, db = -Infinity, mute, solo }) =>
				Object.assign(former.find((one) => one.name === name) ?? { level: 0 }, { name, db, mute, solo }),
			);
			this.effects = sameListOr(this.effects, effects);
		}
		for (const [i, channel] of [this.master, ...this.effects].entries())
			channel.level = meters[i] ? 10 ** (((meters[i] - 1) * LIVE_METER_RANGE_DB) / 20) : 0;
	}

	/** Meters that stood still would look like sound. */
	dropLevels() {
		for (const channel of [this.master, ...this.effects]) channel.level = 0;
	}

	/**
	 * @param {string} path
	 * @param {() => string[]} fields
	 */
	order(path, fields) {
		const outcome = this.latest.then(async () => {
			const response = await this.connection.request(path, { method: "POST", body: liveOrderBody(fields()) });
			return (await response.text()).trim();
		});
		this.latest = outcome.catch(() => {});
		return outcome;
	}

	/** @param {Lane} lane */
	isMuted(lane) {
		return this.labelOf(lane)?.[5] ?? false;
	}

	/** @param {Lane} lane */
	isSoloed(lane) {
		return this.labelOf(lane)?.[6] ?? false;
	}

	/** @type {Mix["toggle"]} */
	toggle(lane, control) {
		return this.order(`mix/${control}`, () => [lane.type, lane.source]);
	}

	/** @type {Mix["remap"]} */
	remap(lane, effect) {
		return this.order("mix/remap", () => [lane.type, lane.source, effect]);
	}

	restore() {
		return this.order("mix/restore", () => []);
	}

	/** @type {Mix["setChannel"]} */
	setChannel({ name }, control, value) {
		if (control !== "db") return this.order("mix/channel", () => [name, control, value ? "1" : "0"]);
		// A fader that is dragged sends only its latest place.
		const fader = this.faders.get(name) ?? {
			value: 0,
			outcome: this.order("mix/channel", () => {
				const db = this.faders.get(name)?.value ?? 0;
				this.faders.delete(name);
				return [name, control, Math.max(db, LIVE_SILENT_DB).toFixed(2)];
			}),
		};
		fader.value = Number(value);
		this.faders.set(name, fader);
		return fader.outcome;
	}

	/** @param {string} name */
	loadPreset(name) {
		return this.order("preset/load", () => [name]);
	}

	/** @param {string} name */
	savePreset(name) {
		return this.order("preset/save", () => [name]);
	}
}
