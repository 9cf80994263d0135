// What only a live page has: its connection, Listen, "What was that?", and saving.
import { announce, byId, setText, visible } from "./dom.js";
import { listIncidents } from "./incidents.js";
import { momentText } from "./words.js";

/** @import { PageState } from "./state.js" */

const EXPLAINED_S = 10;
const STATUS_WORDS = { connecting: "Connecting", connected: "Live", lost: "Offline", refused: "Refused" };

export class LiveBar {
	/**
	 * @param {PageState} state
	 * @param {Live} live
	 */
	constructor(state, live) {
		this.state = state;
		this.live = live;
		/** @type {Incident[]} */
		this.answers = [];
		this.latest = 0;
		// A hidden tab draws nothing, but its title must still tell.
		live.connection.onChange = live.take.onChange = () => {
			this.showConnection();
			state.changed();
		};
		byId("listen").onclick = () => this.toggleListening();
		byId("explain").onclick = () => announce(this.explain());
		byId("now").onclick = () => state.returnToNow();
		byId("save-report").onclick = () => this.save("report");
		byId("save-recording").onclick = () => this.save("recording");
		byId("explanation-close").onclick = () => {
			byId("explanation").hidden = true;
			byId("explain").focus();
			state.returnToNow();
		};
	}

	toggleListening() {
		const { listener } = this.live.connection;
		if (listener.state === "on")
			listener.stop();
		else
			announce(listener.start());
		this.state.changed();
	}

	async explain() {
		const { state, live } = this;
		const range = { from: Math.max(live.take.to - EXPLAINED_S, live.take.from), to: live.take.to };
		const between = `between ${momentText(live.take, range.from)} and ${momentText(live.take, range.to)}`;
		this.answers = [];
		setText(byId("answer"), "Looking…");
		byId("explanation").hidden = false;
		byId("explanation").scrollIntoView({ block: "nearest" });
		state.select(range);
		state.viewport.show({ from: range.from - 2 * EXPLAINED_S, to: range.to });
		// Within the press, which is what lets a page make sound.
		state.playRange(range);
		try {
			this.answers = await live.explain(EXPLAINED_S);
		} catch (error) {
			setText(byId("answer"), "The server gave no answer.");
			throw error;
		}

		const [worst] = this.answers;
		setText(byId("answer"), worst ? `This was unusual ${between}:` : `Nothing was unusual ${between}.`);
		if (worst)
			state.showChanges(worst.causes, worst.causes[0]);
		state.changed();
	}

	/** @param {"report" | "recording"} kind */
	async save(kind) {
		const { from, to } = this.state.selection ?? this.state.viewport;
		const button = byId(`save-${kind}`);
		if (button.hasAttribute("aria-busy"))
			return;
		button.setAttribute("aria-busy", "true");
		setText(button, "Saving…");
		await announce(this.live.save(kind, Math.max(from, this.live.take.from), to));
		button.removeAttribute("aria-busy");
		setText(button, `Save ${kind}`);
	}

	showConnection() {
		const { connection: { state, listener, mayControl }, take } = this.live;
		const isDown = state === "lost" || state === "refused";
		const open = take.incidents.find(({ ongoing }) => ongoing);
		const since = take.to ? ` since ${momentText(take, take.to)}` : "";
		const alarms = {
			connecting: "",
			connected: listener.state === "interrupted" ? "No sound is arriving or playing. Press Listen." : "",
			lost: `No connection to the server${since}. Silence does not mean that all is well. Trying again…`,
			refused: "The server no longer takes this link. Open the one that it printed when it started.",
		};
		const title = visible(`${isDown ? "NOT CONNECTED" : open ? open.summary : take.name} · Earshot`);
		byId("status").dataset.state = state;
		setText(byId("status"), STATUS_WORDS[state]);
		setText(byId("alarm"), alarms[state]);
		setText(byId("listen"), listener.state === "on" ? "Stop" : "Listen");
		document.body.classList.toggle("disconnected", isDown);
		document.body.classList.toggle("control", mayControl);
		if (document.title !== title)
			document.title = title;
	}

	update() {
		this.showConnection();
		// Time goes back when the server starts again, and what was selected is gone.
		if (this.live.take.to < this.latest - 1)
			this.state.returnToNow();
		this.latest = this.live.take.to;
		byId("now").setAttribute("aria-pressed", `${this.state.viewport.isFollowing}`);
		for (const id of ["save-report", "save-recording"])
			byId(id).title = this.state.selection ? "Of the selected range" : "Of the time in view";
		listIncidents(this.state, byId("answers"), this.answers, "");
	}
}
