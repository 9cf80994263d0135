// Playback, and the parts of the page that follow it. Positions are seconds of sound.

const RUN_UP_S = 1; // a change is heard against what came before it
const SIDES = ["Before", "After"];

const byId = (id) => document.getElementById(id);

function loadSound(block) {
	const text = atob(block.textContent);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);
	const audio = new Audio(URL.createObjectURL(new Blob([bytes], { type: "audio/ogg" })));
	block.replaceWith(audio);
	return audio;
}

class Report {
	constructor(inputs, sounds) {
		Object.assign(this, { inputs, sounds, side: 0, position: 0, isPlaying: false });
		this.speed = inputs[0].speed;
		this.from = inputs[0].from;
		this.span = Math.max(...inputs.map((input) => input.seconds));
		this.length = this.span / this.speed;

		const rows = matchCogs(inputs);
		const rest = inputs.map((input) => ({ type: "All other cogs", source: "added together", lane: input.rest }));
		const hasRest = inputs.some((input) => input.rest.some(([count]) => count));
		this.lanes = [...rows.filter((row) => row.some((cog) => cog?.lane)), ...(hasRest ? [rest] : [])]
			.map((row) => new Lane(row, inputs, this.span));
		byId("lanes").append(...this.lanes.map((lane) => lane.element));
		byId("axis").append(...[0, 0.5, 1].map((share) => element("span", "", this.clock(share * this.length))));
		byId("position").max = this.length;
		document.title = `${inputs.map((input) => visible(input.name)).join(" → ")} · Earshot report`;
		if (inputs.length > 1)
			this.compare();
		this.listen();
		this.show();
	}

	get input() { return this.inputs[this.side]; }
	get sound() { return this.sounds[this.side]; }
	clock(position) { return clock(this.from + position * this.speed, this.span); }
	cue({ time }) { return Math.max((time - this.from) / this.speed - RUN_UP_S, 0); }

	compare() {
		byId("changes").append(...changeRows(JSON.parse(byId("diff").textContent)));
		SIDES.forEach((name, side) => {
			const button = element("button", "", name);
			button.title = `${visible(this.inputs[side].name)} (B switches)`;
			button.onclick = () => this.switchTo(side);
			byId("takes").append(button);
		});
		for (const id of ["takes", "comparison", "switch-key"])
			byId(id).hidden = false;
	}

	listen() {
		const draw = () => this.lanes.forEach((lane) => lane.draw());
		new ResizeObserver(draw).observe(byId("lanes"));
		matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
		byId("play").onclick = () => this.play(!this.isPlaying);
		byId("position").oninput = (event) => this.seek(event.target.valueAsNumber);
		for (const { track } of this.lanes)
			track.onclick = (event) => {
				const { left, width } = track.getBoundingClientRect();
				this.seek(this.length * (event.clientX - left) / width);
			};
		for (const sound of this.sounds) {
			// The browser's own media keys start and stop it too.
			sound.onplay = sound.onpause = () => sound === this.sound && this.follow();
			sound.onerror = () => byId("warning").append(" This browser cannot play the sound, which is Ogg Vorbis.");
		}
		document.addEventListener("keydown", (event) => this.press(event));
	}

	press(event) {
		const stride = Math.min(5, this.length / 20);
		const action = {
			" ": () => this.play(!this.isPlaying),
			arrowleft: () => this.seek(this.position - stride),
			arrowright: () => this.seek(this.position + stride),
			0: () => this.seek(0),
			n: () => this.step(1),
			p: () => this.step(-1),
			b: () => this.switchTo((this.side + 1) % this.inputs.length),
		}[event.key.toLowerCase()];
		const pressesButton = event.key === " " && event.target.matches("button");
		if (!action || pressesButton || event.ctrlKey || event.altKey || event.metaKey)
			return;
		event.preventDefault();
		action();
	}

	play(wanted) {
		if (wanted && this.position >= this.input.seconds / this.speed)
			this.seek(0);
		if (wanted)
			this.sound.play().catch(() => this.follow());
		else
			this.sound.pause();
		this.follow();
	}

	seek(position) {
		this.position = Math.min(Math.max(position, 0), this.length);
		this.sound.currentTime = this.position;
		this.follow();
	}

	// To the next surprise in time, or the one before. While playing, the one just passed does not count.
	step(direction) {
		const slack = this.isPlaying && direction < 0 ? 2 * RUN_UP_S : 0.001;
		const ahead = this.input.surprises.map((surprise) => this.cue(surprise))
			.filter((cue) => (cue - this.position) * direction > slack);
		if (ahead.length)
			this.seek(direction > 0 ? Math.min(...ahead) : Math.max(...ahead));
	}

	switchTo(side) {
		if (side === this.side)
			return;
		this.follow();
		const { isPlaying, position } = this;
		this.sound.pause();
		this.side = side;
		this.show();
		this.seek(position);
		if (isPlaying && position < this.input.seconds / this.speed)
			this.play(true);
	}

	surpriseButton(surprise) {
		const button = element("button", surprise.isFirstCause ? "" : "further",
			element("span", "", element("span", "surprise", surprise.timeOfDay ?? clock(surprise.time, this.span)), " ",
				element(surprise.isFirstCause ? "strong" : "span", "", named(surprise.summary))),
			named(surprise.source, "quiet"),
			named(surprise.note, "note"));
		button.onclick = () => {
			this.seek(this.cue(surprise));
			this.play(true);
		};
		return button;
	}

	show() {
		const { input } = this;
		const nLanes = input.cogs.filter((cog) => cog.lane).length;
		const nCogs = `${input.hasMoreCogs ? "over " : ""}${counted(input.cogCount, "cog")}`;
		const nOthers = input.rest.reduce((sum, [count]) => sum + count, 0);
		byId("summary").replaceChildren(named(input.name),
			`: ${counted(input.events, "event")} from ${nCogs} in ${figure(input.seconds)} s`,
			this.speed === 1 ? "" : `, played at ${figure(this.speed)}× speed`);
		byId("warning").textContent = visible(input.warning);
		byId("left-out").textContent = `Each step is ${figure(binSeconds(input))} s.` + (nOthers ?
			` Of ${nCogs}, the ${nLanes} most surprising and busiest have lanes.` +
			` The others, with ${figure(100 * nOthers / input.events)}% of the events, share the last; all are heard.` : "");
		byId("surprises-note").textContent = !input.surprises.length ? "No incident." :
			`Most serious first, each with its further causes under it.${input.hasMoreSurprises ? " Milder ones are left out." : ""}`;
		this.buttons = input.surprises.map((surprise) => this.surpriseButton(surprise));
		byId("surprises").replaceChildren(...this.buttons.map((button) => element("li", "", button)));
		[...byId("takes").children].forEach((button, side) => button.setAttribute("aria-pressed", side === this.side));
		this.lanes.forEach((lane) => lane.show(this.side));
		this.lanes.forEach((lane) => lane.draw());
		this.follow();
	}

	follow() {
		const { sound } = this;
		// Past the end of the shorter recording, the position is the page's own.
		if (!sound.paused || (this.isPlaying && sound.currentTime > this.position))
			this.position = Math.min(sound.currentTime, this.length);
		this.isPlaying = !sound.paused;
		byId("play").textContent = this.isPlaying ? "Pause" : "Play";
		byId("position").value = this.position;
		byId("position").setAttribute("aria-valuetext", this.clock(this.position));
		byId("clock").textContent = this.clock(this.position);
		byId("lanes").style.setProperty("--playhead", `${100 * this.position / this.length}%`);
		this.lanes.forEach((lane) => lane.follow(this.position * this.speed));
		this.input.surprises.forEach((surprise, i) => {
			const since = this.position - this.cue(surprise);
			this.buttons[i].setAttribute("aria-current", since > -0.01 && since < 3 * RUN_UP_S);
		});
		cancelAnimationFrame(this.frame);
		if (this.isPlaying)
			this.frame = requestAnimationFrame(() => this.follow());
	}
}

document.addEventListener("DOMContentLoaded", () => {
	try {
		const inputs = [...document.querySelectorAll("script.take")].map((block) => JSON.parse(block.textContent));
		new Report(inputs, [...document.querySelectorAll("script.sound")].map(loadSound));
	} catch (error) {
		byId("warning").textContent = `This report cannot be shown; it may have been cut short (${error.message}).`;
	}
});
