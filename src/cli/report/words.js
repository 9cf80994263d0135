// Figures and untrusted names as text. Nothing in the page is ever parsed as HTML.

function element(tag, className, ...children) {
	const made = document.createElement(tag);
	made.className = className;
	made.append(...children);
	return made;
}

// Control characters and direction overrides are spelt out, so that a name cannot pose as another.
function visible(text) {
	return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
		(character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function named(text, className = "") {
	const made = element("bdi", className, visible(text));
	made.title = visible(text);
	return made;
}

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const figure = (value) => threeDigits.format(value);
const counted = (count, noun) => `${Math.round(count).toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Shows enough decimals to tell the moments of a span apart.
function clock(seconds, span) {
	const decimals = span < 1 ? 3 : span < 600 ? 1 : 0;
	const rounded = Number(seconds.toFixed(decimals));
	const minutes = Math.floor(rounded / 60);
	const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
	if (minutes < 60)
		return `${minutes}:${rest}`;
	return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/**
 * A quality in its cog's unit, on the scales of wire/quality.h.
 * @param {number} quality
 * @param {string} [unit]
 * @returns {string}
 */
function inUnit(quality, unit) {
	const seconds = 10 ** (7 * quality - 6);
	const bytes = 2 ** (24 * quality);
	if (unit === "duration")
		return seconds < 0.9995 ? `${figure(1000 * seconds)} ms` : `${figure(seconds)} s`;
	if (unit === "size" && bytes < 1023.5)
		return counted(Math.round(bytes), "byte");
	if (unit === "size")
		return bytes < 2 ** 20 ? `${figure(bytes / 1024)} KiB` : `${figure(bytes / 2 ** 20)} MiB`;
	return unit === "share" ? `${figure(100 * quality)}%` : quality.toFixed(2);
}
