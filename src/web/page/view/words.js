// Figures with their units, and times.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const wholeNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @type {(value: number) => string} */
export const figure = (value) => threeDigits.format(value);

/** @type {(value: number) => string} */
export const roughFigure = (value) => figure(Number(value.toPrecision(2)));

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${wholeNumber.format(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;

/**
 * @param {number} seconds
 * @param {typeof figure} [digits]
 */
export function lengthText(seconds, digits = figure) {
	if (seconds < 0.0009995)
		return seconds ? `${digits(seconds * 1e6)} µs` : "0 s";
	if (seconds < 0.9995)
		return `${digits(seconds * 1000)} ms`;
	if (seconds < 120)
		return `${digits(seconds)} s`;
	return seconds < 7200 ? `${digits(seconds / 60)} min` : `${digits(seconds / 3600)} h`;
}

/**
 * A quality in its lane's unit, on the scales of wire/quality.h.
 * @param {number} quality
 * @param {Unit} unit
 * @param {typeof figure} [digits]
 */
export function inUnit(quality, unit, digits = figure) {
	const bytes = 2 ** (24 * quality);
	if (unit === "duration")
		return lengthText(10 ** (7 * quality - 6), digits);
	if (unit === "size" && bytes < 1023.5)
		return `${Math.round(bytes)} B`;
	if (unit === "size")
		return bytes < 2 ** 20 ? `${digits(bytes / 1024)} KiB` : `${digits(bytes / 2 ** 20)} MiB`;
	return unit === "share" ? `${digits(100 * quality)}%` : quality.toFixed(2);
}

/**
 * The time of day, or else the time into the take, with enough decimals to tell steps of that length apart.
 * @param {Take} take
 * @param {number} time
 * @param {number} [step]
 */
export function momentText(take, time, step = 1) {
	const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-6), 0), 3);
	const ofDay = take.clock(time);
	const ms = Math.round(ofDay ?? Math.max(time, 0) * 1000);
	const text = new Date(ms).toISOString().slice(-13, decimals ? decimals - 4 : -5);
	if (ofDay !== null)
		return text;
	return ms < 3600000 ? text.slice(3).replace(/^0/, "") : `${Math.floor(ms / 3600000)}${text.slice(2)}`;
}

/** @type {(lane: Lane) => string} */
export const laneText = (lane) =>
	`${lane.type}${lane.detail && ` ${lane.detail}`}${lane.source && ` from ${lane.source}`}`;
