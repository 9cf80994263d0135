// Elements and canvases. Names and notes are untrusted, so nothing here parses HTML.

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function element(tag, className, ...children) {
	const made = document.createElement(tag);
	made.className = className;
	made.append(...children);
	return made;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
export const fieldById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Spells out control characters and direction overrides, so that a name cannot pose as another.
 * @param {string} text
 */
export function visible(text) {
	return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
		(character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @type {(text: string, className?: string) => HTMLElement} */
export const named = (text, className = "") => element("bdi", className, visible(text));

/**
 * A change's sentence, with the figures of its tail set back.
 * @param {string} summary
 */
export function summaryText(summary) {
	const [lead, ...tail] = summary.split(/(?=\(99th percentile [^()]*\)$)/);
	return element("span", "summary", named(lead), ...tail.map((text) => named(text, "aside")));
}

/**
 * A name that may be cut to fit, but keeps the place where it first differs from its closest rival.
 * @param {string} name
 * @param {string[]} rivals
 * @param {string} [className]
 */
export function shortened(name, rivals, className = "") {
	let shared = 0;
	for (const rival of rivals)
		if (rival !== name && rival.startsWith(name.slice(0, shared)))
			while (shared < name.length && name[shared] === rival[shared])
				shared++;

	const letters = [...name];
	const at = shared ? [...name.slice(0, shared)].length : letters.length;
	const start = Math.min(at - 7, letters.length - 12);
	const from = start < 4 ? 0 : start;
	const to = letters.length - at < 10 ? letters.length : at + 6;
	const parts = [letters.slice(0, from), letters.slice(from, to), letters.slice(to)];
	const made = element("span", `shortened ${className}`, ...parts
		.map((part, i) => named(part.join(""), i === 1 ? "" : "common")).filter((part) => part.textContent));
	made.title = visible(name);
	return made;
}

/** @param {string} effect */
export function effectChip(effect) {
	const chip = named(effect, "effect");
	const hash = [...effect].reduce((sum, letter) => (sum * 47 + letter.charCodeAt(0)) % 360, 0);
	chip.style.setProperty("--hue", `${hash}`);
	return chip;
}

/**
 * Leaves an unchanged text alone, since a screen reader would say it again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
	if (target.textContent !== visible(text))
		target.textContent = visible(text);
}

/** @type {WeakMap<Element, string>} */
const builtFrom = new WeakMap();

/**
 * Makes the children anew if what they show has changed. The focus stays on the one with the same data-key.
 * @param {HTMLElement} parent
 * @param {unknown} shown
 * @param {() => (Node | string)[]} build
 */
export function rebuild(parent, shown, build) {
	const signature = JSON.stringify(shown);
	if (builtFrom.get(parent) === signature)
		return;

	const focused = parent.querySelector(":focus")?.getAttribute("data-key");
	builtFrom.set(parent, signature);
	parent.replaceChildren(...build());
	if (focused)
		[...parent.querySelectorAll("button")].find((each) => each.dataset.key === focused)
			?.focus({ preventScroll: true });
}

/**
 * A row of buttons of which one is pressed.
 * @param {string} id
 * @param {(index: number) => void} choose
 * @returns {(index: number) => void} shows which
 */
export function buttonChoice(id, choose) {
	const buttons = [...byId(id).querySelectorAll("button")];
	buttons.forEach((button, i) => button.addEventListener("click", () => choose(i)));
	return (index) => buttons.forEach((button, i) => button.setAttribute("aria-pressed", `${i === index}`));
}

/** @type {Map<string, string>} */
const themeColours = new Map();
export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} name of a property in theme.css */
export function colour(name) {
	const key = `${darkScheme.matches} ${name}`;
	if (!themeColours.has(key))
		themeColours.set(key, getComputedStyle(document.body).getPropertyValue(`--${name}`));
	return themeColours.get(key) ?? "";
}

/**
 * Clears a canvas, to be drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function clearedCanvas(canvas, width, height) {
	const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
	if (canvas.width !== across || canvas.height !== down)
		Object.assign(canvas, { width: across, height: down });

	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
	context.clearRect(0, 0, width, height);
	return context;
}

let noticeTimer = 0;

/**
 * Says for a few seconds how something went.
 * @param {Promise<string | void>} work
 */
export async function announce(work) {
	const [text, hasFailed] = await work.then((done) => [done ?? "", false],
		(error) => [error.name === "AbortError" ? "" : error.message ?? `${error}`, true]);
	if (!text)
		return;
	setText(byId("notice"), text);
	byId("notice").classList.toggle("failed", hasFailed);
	clearTimeout(noticeTimer);
	noticeTimer = setTimeout(() => setText(byId("notice"), ""), hasFailed ? 8000 : 3000);
}
