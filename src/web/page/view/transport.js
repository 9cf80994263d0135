// Play, the position, and the switch between before and after.
import { buttonChoice, byId, setText } from "./dom.js";
import { momentText } from "./words.js";

/** @import { PageState } from "./state.js" */

export class TransportView {
	/** @param {PageState} state */
	constructor(state) {
		this.state = state;
		this.showSide = buttonChoice("sides", (side) => state.switchTo(side));
		byId("play").onclick = () => state.togglePlay();
		byId("play").classList.toggle("primary", !state.live);
	}

	update() {
		const { take, live, position, viewport, side, isPlaying } = this.state;
		const step = Math.min(viewport.span / 100, 0.1);
		this.showSide(side);
		byId("play").hidden = !take.player || position === null;
		byId("play").classList.toggle("playing", isPlaying);
		setText(byId("play"), isPlaying ? "Pause" : live ? "Replay" : "Play");
		setText(byId("position"), position === null ? "" : momentText(take, position, step));
		if (this.state.otherTake)
			setText(byId("quality-key"), `typical; grey is ${side ? "before" : "after"}`);
	}
}
