// The controls of a live mix: levels, presets, and the chosen lane's mute, solo and effect.
import { announce, byId, element, fieldById, rebuild, setText, visible } from "./dom.js";

/** @import { PageState } from "./state.js" */

const FADER_MIN_DB = -60; // the bottom is silence
const FADER_MAX_DB = 12;

/**
 * Leaves the reader's choice alone until the server's changes.
 * @param {string} id
 * @param {string[]} names
 * @param {string} chosen
 * @param {unknown} [about]
 */
function offerNames(id, names, chosen, about) {
	rebuild(byId(id), [names, chosen, about], () => [...new Set([...names, chosen])]
		.map((name) => new Option(visible(name), name, name === chosen, name === chosen)));
}

class Fader {
	/**
	 * @param {Mix} mix
	 * @param {string} name empty for the master
	 */
	constructor(mix, name) {
		const label = name || "master";
		this.channel = () => mix.effects.find((each) => each.name === name) ?? mix.master;
		this.nMoves = 0;
		this.shownDb = NaN;
		this.slider = element("input", "");
		Object.assign(this.slider, { type: "range", min: FADER_MIN_DB, max: FADER_MAX_DB });
		this.slider.setAttribute("aria-label", `Level of ${label}`);
		this.slider.oninput = () => this.nMoves++ || announce(this.sendLevel(mix));
		this.meter = element("span", "meter");
		this.level = element("output", "hint");
		this.level.setAttribute("aria-live", "off");
		/** @type {("mute" | "solo")[]} */
		const controls = name ? ["mute", "solo"] : ["mute"];
		this.switches = controls.map((control) => {
			const button = element("button", control, control === "mute" ? "Mute" : "Solo");
			button.setAttribute("aria-label", `${button.textContent} ${label}`);
			button.onclick = () => announce(mix.setChannel(this.channel(), control, !this.channel()[control]));
			return { control, button };
		});
		this.element = element("div", "fader", element("span", "travel", this.slider, this.meter), this.level,
			...this.switches.map(({ button }) => button));
		this.element.dataset.channel = label;
	}

	/**
	 * One order at a time, and the last has the slider's final place.
	 * @param {Mix} mix
	 */
	async sendLevel(mix) {
		try {
			for (let nSent = 0; nSent < this.nMoves;) {
				const db = this.slider.valueAsNumber;
				nSent = this.nMoves;
				await mix.setChannel(this.channel(), "db", db > FADER_MIN_DB ? db : -Infinity);
			}
		} catch (error) {
			this.shownDb = NaN;
			throw error;
		} finally {
			this.nMoves = 0;
		}
	}

	update() {
		const channel = this.channel();
		const { db, level } = channel;
		if (!this.nMoves && !this.slider.matches(":active") && db !== this.shownDb) {
			this.slider.value = `${Math.max(db, FADER_MIN_DB)}`;
			this.shownDb = db;
		}
		setText(this.level, db < FADER_MIN_DB ? "off" : `${Math.round(db)} dB`);
		this.meter.style.transform = `scaleX(${Math.max(1 - 20 * Math.log10(level) / FADER_MIN_DB, 0)})`;
		for (const { control, button } of this.switches)
			button.setAttribute("aria-pressed", `${channel[control]}`);
	}
}

export class MixerView {
	/**
	 * @param {PageState} state
	 * @param {Live} live
	 */
	constructor(state, live) {
		const { mix } = live;
		this.state = state;
		this.live = live;
		/** @type {Map<string, Fader>} */
		this.faders = new Map();
		byId("master").append(element("strong", "", "Master"), this.faderOf("").element);
		byId("mute").onclick = () => this.cog && announce(mix.toggle(this.cog, "mute"));
		byId("solo").onclick = () => this.cog && announce(mix.toggle(this.cog, "solo"));
		byId("restore").onclick = () => announce(mix.restore());
		byId("effect").onchange = () => this.cog && announce(mix.remap(this.cog, fieldById("effect").value));
		byId("preset-load").onclick = () => announce(mix.loadPreset(fieldById("preset").value));
		byId("presets").onsubmit = (event) => {
			event.preventDefault();
			announce(mix.savePreset(fieldById("preset-name").value));
		};
	}

	/** A detail sounds with its cog. */
	get cog() {
		const lane = this.state.inspectedLane;
		return lane?.level === "detail" ? lane.parent : lane;
	}

	/** @param {string} name */
	faderOf(name) {
		const fader = this.faders.get(name) ?? new Fader(this.live.mix, name);
		this.faders.set(name, fader);
		return fader;
	}

	/** @param {string} effect */
	controlsOf(effect) {
		return this.live.connection.mayControl ? [this.faderOf(effect).element] : [];
	}

	update() {
		const { cog, live: { mix } } = this;
		for (const fader of this.faders.values())
			fader.update();
		offerNames("preset", mix.presets, mix.preset);
		if (!cog)
			return;
		byId("mute").setAttribute("aria-pressed", `${mix.isMuted(cog)}`);
		byId("solo").setAttribute("aria-pressed", `${mix.isSoloed(cog)}`);
		offerNames("effect", [...mix.effects.map(({ name }) => name), "none"], cog.effect || "none",
			[cog.type, cog.source]);
	}
}
