// A flame graph with its root on top, of one run or of the difference between two.
import { buttonChoice, byId, element, named, setText } from "./dom.js";
import { figure, lengthText } from "./words.js";

/**
 * The same call in each run.
 * @typedef {{name: string, frames: (Frame | undefined)[], parent: FlameNode | null, children?: FlameNode[]}} FlameNode
 */

const FRAME_MIN_PX = 2;
const THREAD_STATES = [{ busy: 1, waiting: 1 }, { busy: 1, waiting: 0 }, { busy: 0, waiting: 1 }]; // as the buttons

/** @type {(node: FlameNode) => FlameNode[]} */
function flameChildren(node) {
	if (node.children)
		return node.children;

	/** @type {Map<string, FlameNode>} */
	const byName = new Map();
	node.frames.forEach((frame, side) => frame?.children.forEach((child, i) => {
		// Lines move from one version of a program to the next, so two runs pair by name.
		const key = byName.get(child.name)?.frames[side] ? `${side} ${i} ${child.name}` : child.name;
		const same = byName.get(key) ?? { name: child.name, frames: node.frames.map(() => undefined), parent: node };
		same.frames[side] = child;
		byName.set(key, same);
	}));
	node.children = [...byName.values()];
	return node.children;
}

export class FlameGraph {
	constructor() {
		const graph = byId("flame");
		/** @type {FlameNode | null} */
		this.root = null;
		/** @type {FlameNode | null} the one that fills the width */
		this.zoomed = null;
		/** @type {FlameNode | null} the one that the keys are on */
		this.current = null;
		/** @type {Map<FlameNode, HTMLElement>} */
		this.boxes = new Map();
		this.counts = THREAD_STATES[0];
		this.showStates = buttonChoice("flame-states", (index) => {
			this.counts = THREAD_STATES[index];
			this.zoomTo(this.root);
		});
		graph.onkeydown = (event) => this.press(event);
		graph.onpointerleave = () => this.describe(this.current);
	}

	/**
	 * @param {(Frame | null)[]} roots one, or before and after
	 * @param {string} none what to say if there are no stacks
	 */
	show(roots, none) {
		const frames = roots.flatMap((root) => root ?? []);
		this.root = frames.length === roots.length ? { name: "all", frames, parent: null } : null;
		setText(byId("flame-title"), frames.length > 1 ? "Flame graph: red grew, blue shrank" : "Flame graph");
		byId("flame-states").hidden = !this.root;
		this.zoomTo(this.root);
		if (!this.root)
			setText(byId("frame"), none);
	}

	/** @param {Frame | undefined} frame */
	seconds(frame) {
		return frame ? this.counts.busy * frame.busy + this.counts.waiting * frame.waiting : 0;
	}

	/**
	 * Of each run's whole, so that runs of unequal length compare.
	 * @param {FlameNode} node
	 */
	shares(node) {
		return node.frames.map((frame, side) => this.seconds(frame) / (this.seconds(this.root?.frames[side]) || 1));
	}

	/** @param {FlameNode} node */
	weight(node) {
		return this.shares(node).reduce((sum, share) => sum + share, 0);
	}

	/** @param {FlameNode} node */
	widestFirst(node) {
		return [...flameChildren(node)].sort((a, b) => this.weight(b) - this.weight(a));
	}

	/** @param {FlameNode} node */
	paint(node) {
		const [before, after] = this.shares(node);
		if (after !== undefined) {
			const strength = Math.min(Math.abs(after - before) / Math.max(after, before) * 130, 100);
			return `color-mix(in srgb, var(${after > before ? "--grown" : "--shrunk"}) ${strength}%, var(--raised))`;
		}

		const busy = 100 * this.counts.busy * (node.frames[0]?.busy ?? 0) / this.seconds(node.frames[0]);
		return `linear-gradient(to right, var(--busy) ${busy}%, var(--waiting) 0)`;
	}

	/** @param {FlameNode} node */
	sentence(node) {
		const { frames, name } = node;
		const { busy = 0, waiting = 0, place = "" } = frames.at(-1) ?? frames[0] ?? {};
		const percents = this.shares(node).map((share) => `${figure(100 * share)}%`);
		const [before, after] = frames.map((frame, side) => `${lengthText(this.seconds(frame))} (${percents[side]})`);
		return `${name}${place && ` (${place})`}: ${after ? `${before} before, ${after} after` :
			`${percents[0]}, ${lengthText(busy)} busy and ${lengthText(waiting)} waiting`}`;
	}

	/** @param {FlameNode | null} node */
	describe(node) {
		if (node)
			setText(byId("frame"), this.weight(node) ? this.sentence(node) : "No such time in this range.");
	}

	/**
	 * @param {FlameNode} node
	 * @param {number} depth
	 * @param {number} left
	 * @param {number} width
	 */
	addBox(node, depth, left, width) {
		const box = element("div", "", named(node.name));
		Object.assign(box.style, { left: `${100 * left}%`, width: `${100 * width}%`, background: this.paint(node) });
		box.style.setProperty("--depth", `${depth}`);
		box.id = `frame-${this.boxes.size}`;
		box.setAttribute("role", "treeitem");
		box.setAttribute("aria-level", `${depth + 1}`);
		box.onpointerenter = () => this.describe(node);
		box.onclick = () => this.zoomTo(node);
		this.boxes.set(node, box);
	}

	/** @param {FlameNode | null} zoomed */
	zoomTo(zoomed) {
		const least = FRAME_MIN_PX / (byId("flame-figure").clientWidth || innerWidth);
		this.zoomed = zoomed;
		this.showStates(THREAD_STATES.indexOf(this.counts));
		this.boxes = new Map();
		if (zoomed && this.weight(zoomed)) {
			const callers = [];
			for (let node = zoomed.parent; node; node = node.parent)
				callers.unshift(node);
			callers.forEach((node, depth) => this.addBox(node, depth, 0, 1));

			/** @type {(node: FlameNode, depth: number, left: number) => number} returns its right edge */
			const add = (node, depth, left) => {
				const width = this.weight(node) / this.weight(zoomed);
				if (width >= least) {
					this.addBox(node, depth, left, width);
					this.widestFirst(node).reduce((edge, child) => add(child, depth + 1, edge), left);
				}
				return left + width;
			};
			add(zoomed, callers.length, 0);
		}
		byId("flame").replaceChildren(...this.boxes.values());
		this.moveTo(zoomed);
		this.scrollToBranching();
	}

	/** The calls that every stack starts with would fill the panel. */
	scrollToBranching() {
		const trunk = this.zoomed ? 0.8 * this.weight(this.zoomed) : 0;
		const [, box] = [...this.boxes].find(([node]) => this.weight(node) < trunk) ?? [];
		if (box && box.offsetTop > byId("flame").clientHeight / 2)
			byId("flame").scrollTop = box.offsetTop - 2 * box.offsetHeight;
	}

	/** @param {FlameNode | null} node */
	moveTo(node) {
		const box = node && this.boxes.get(node);
		byId("flame").querySelector("[aria-selected=true]")?.removeAttribute("aria-selected");
		this.current = node;
		this.describe(node);
		if (!box)
			return;
		box.setAttribute("aria-selected", "true");
		box.setAttribute("aria-label", byId("frame").textContent ?? "");
		byId("flame").setAttribute("aria-activedescendant", box.id);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const { current } = this;
		if (!current)
			return;

		const peers = current.parent ? this.widestFirst(current.parent) : [];
		/** @type {Record<string, FlameNode | null | undefined>} */
		const neighbours = {
			ArrowUp: current.parent,
			ArrowDown: this.widestFirst(current)[0],
			ArrowLeft: peers[peers.indexOf(current) - 1],
			ArrowRight: peers[peers.indexOf(current) + 1],
		};
		const next = neighbours[event.key];
		if (event.key === "Enter")
			this.zoomTo(current);
		else if (event.key === "Escape" && this.zoomed !== this.root)
			this.zoomTo(this.root);
		else if (!(event.key in neighbours))
			return;
		if (next && this.boxes.has(next)) {
			this.moveTo(next);
			this.boxes.get(next)?.scrollIntoView({ block: "nearest" });
		}
		event.preventDefault();
		event.stopPropagation();
	}
}
