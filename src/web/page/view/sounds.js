// What each sound stands for, and a button to hear it alone.
import { announce, byId, effectChip, element, named, rebuild, setText } from "./dom.js";

/** @import { PageState } from "./state.js" */

const TYPES_NAMED = 4;

export class SoundsView {
	/**
	 * @param {PageState} state
	 * @param {(effect: string) => HTMLElement[]} controlsOf
	 */
	constructor(state, controlsOf) {
		this.state = state;
		this.controlsOf = controlsOf;
		/** @type {{effect: string, stopper: AbortController} | null} */
		this.hearing = null;
	}

	/** @param {string} effect */
	async toggle(effect) {
		const { state, hearing: earlier } = this;
		const hearing = { effect, stopper: new AbortController() };
		const sound = state.take.sounds.find((each) => each.effect === effect);
		earlier?.stopper.abort();
		if (!sound || earlier?.effect === effect)
			return;
		state.take.player?.pause();
		this.hearing = hearing;
		state.changed();
		await announce(sound.hear(hearing.stopper.signal));
		if (this.hearing === hearing)
			this.hearing = null;
		state.changed();
	}

	/** @param {{effect: string, description: string, types: string[]}} sound */
	entry({ effect, description, types }) {
		const button = element("button", "hear");
		const more = types.length > TYPES_NAMED ? ` and ${types.length - TYPES_NAMED} more` : "";
		button.dataset.key = effect;
		button.onclick = () => this.toggle(effect);
		return element("li", "",
			element("div", "", effectChip(effect), named(description, "hint"),
				named(types.slice(0, TYPES_NAMED).join(", ") + more, "types")),
			button, ...this.controlsOf(effect));
	}

	update() {
		const { take, live, isPlaying } = this.state;
		const entries = take.sounds.map(({ effect, description }) => {
			const types = take.types.filter(({ children }) => children.some((lane) => lane.effect === effect))
				.map(({ type }) => type);
			return { effect, description, types: live ? types.sort() : types };
		}).sort((a, b) => Number(!a.types.length) - Number(!b.types.length));
		if (isPlaying)
			this.hearing?.stopper.abort();
		byId("sound-panel").hidden = !entries.length;
		rebuild(byId("sounds"), [entries, live?.connection.mayControl], () => entries.map((each) => this.entry(each)));
		for (const button of byId("sounds").querySelectorAll(".hear")) {
			const effect = button.getAttribute("data-key");
			const verb = effect === this.hearing?.effect ? "Stop" : "Hear";
			setText(button, verb);
			button.setAttribute("aria-label", `${verb} ${effect}`);
		}
	}
}
