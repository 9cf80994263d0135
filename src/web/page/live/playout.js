// Schedules packets of sound end to end, a little ahead of the audio clock. A page on plain HTTP has no
// AudioWorklet. src/server/web/web_sound.h says what a packet holds.

export const PLAYOUT_RATE = 48000;

const PLAYOUT_HEADER_BYTES = 16;
// The lead is how long a packet waits, in seconds. It grows each time that the sound runs out, and shrinks slowly.
const PLAYOUT_LEAD_MIN = 0.11;
const PLAYOUT_LEAD_MAX = 0.5;
const PLAYOUT_LEAD_GROWTH = 0.06;
const PLAYOUT_LEAD_DECAY = 0.0005; // in each second
const PLAYOUT_LEAD_EXCESS = 0.25; // more than this over the lead is a backlog
const PLAYOUT_MARGIN = 0.01; // a start that is nearer may be missed
// The lead may be this far off before frames are slipped. Too much of it only delays, so that has more room.
const PLAYOUT_SLACK_BELOW = 0.025;
const PLAYOUT_SLACK_ABOVE = 0.06;
const PLAYOUT_STALE = 0.75; // a packet that was this much longer on its way than the quickest is not played
const PLAYOUT_CLOCK_DRIFT = 0.001; // the most that two machines' clocks differ by
const PLAYOUT_FADE_FRAMES = 240;

/**
 * The frame that differs least from the one before it, where one more or less does not click.
 * @param {Int16Array} samples
 */
function flattestFrame(samples) {
	let flattest = 1;
	let least = Infinity;
	for (let i = 2; i < samples.length; i += 2) {
		const step = Math.abs(samples[i] - samples[i - 2]) + Math.abs(samples[i + 1] - samples[i - 1]);
		if (step < least) [flattest, least] = [i / 2, step];
	}
	return flattest;
}

/**
 * @param {Int16Array} samples
 * @param {number} nExtra -1, 0 or 1: a frame to leave out or to repeat
 * @param {boolean} fadesIn
 */
function bufferOfSamples(samples, nExtra, fadesIn) {
	const length = samples.length / 2 + nExtra;
	const buffer = new AudioBuffer({ length, numberOfChannels: 2, sampleRate: PLAYOUT_RATE });
	const splice = nExtra ? flattestFrame(samples) : length;
	for (const side of [0, 1]) {
		const out = buffer.getChannelData(side);
		for (let i = 0; i < length; i++) out[i] = samples[2 * (i < splice ? i : i - nExtra) + side] / 32768;
		for (let i = 0; fadesIn && i < PLAYOUT_FADE_FRAMES; i++) out[i] *= i / PLAYOUT_FADE_FRAMES;
	}
	return buffer;
}

/**
 * For the packets of one WebSocket. The function that it returns says whether it will play the packet.
 * @param {BaseAudioContext} context
 * @param {AudioNode} destination
 * @returns {(packet: ArrayBuffer) => boolean}
 */
export function createPlayout(context, destination) {
	/** @type {Set<AudioBufferSourceNode>} */
	const scheduled = new Set();
	let nextFrame = 0; // on the audio clock
	let nextNumber = -1;
	let wantedLead = PLAYOUT_LEAD_MIN;
	let meanLead = wantedLead;
	let drift = 0; // the frame that each packet gains or loses, until the lead is right again
	let quickest = Infinity;
	let restartedAt = -Infinity;

	/**
	 * @param {number} sentAt on the server's clock
	 * @param {number} seconds
	 */
	function isStale(sentAt, seconds) {
		const transit = performance.now() / 1000 - sentAt;
		quickest = Math.min(transit, quickest + seconds * PLAYOUT_CLOCK_DRIFT);
		return transit - quickest > PLAYOUT_STALE;
	}

	/** @param {boolean} hasRunOut */
	function restart(hasRunOut) {
		const now = context.currentTime;
		if (hasRunOut && nextFrame && now - restartedAt > wantedLead)
			wantedLead = Math.min(wantedLead + PLAYOUT_LEAD_GROWTH, PLAYOUT_LEAD_MAX);
		if (!hasRunOut) for (const source of scheduled) source.stop();
		nextFrame = Math.round((now + wantedLead) * PLAYOUT_RATE);
		[meanLead, drift, restartedAt] = [wantedLead, 0, now];
	}

	/**
	 * @param {number} lead
	 * @param {number} seconds
	 */
	function followDrift(lead, seconds) {
		wantedLead = Math.max(wantedLead - seconds * PLAYOUT_LEAD_DECAY, PLAYOUT_LEAD_MIN);
		meanLead += (lead - meanLead) * seconds;
		const error = wantedLead - meanLead;
		if (error > PLAYOUT_SLACK_BELOW || -error > PLAYOUT_SLACK_ABOVE) drift = Math.sign(error);
		else if (error * drift <= 0) drift = 0;
	}

	/**
	 * Silence can be longer or shorter by much more than a frame.
	 * @param {number} seconds
	 */
	function rest(seconds) {
		const error = wantedLead - meanLead;
		const extra = Math.abs(error) > PLAYOUT_SLACK_BELOW / 2 ? Math.max(error, -seconds) : 0;
		meanLead += extra;
		drift = 0;
		nextFrame += Math.round((seconds + extra) * PLAYOUT_RATE);
	}

	/** @param {AudioBuffer} buffer */
	function schedule(buffer) {
		const source = new AudioBufferSourceNode(context, { buffer });
		source.connect(destination);
		source.onended = () => {
			source.disconnect();
			scheduled.delete(source);
		};
		source.start(nextFrame / PLAYOUT_RATE);
		scheduled.add(source);
		nextFrame += buffer.length;
	}

	return (packet) => {
		const [number, sentAt] = new Float64Array(packet, 0, 2);
		const samples = new Int16Array(packet, PLAYOUT_HEADER_BYTES);
		const seconds = samples.length / 2 / PLAYOUT_RATE;
		if (isStale(sentAt, seconds)) return false;

		const lead = nextFrame / PLAYOUT_RATE - context.currentTime;
		const restarts = lead < PLAYOUT_MARGIN || lead > wantedLead + PLAYOUT_LEAD_EXCESS;
		if (restarts) restart(lead < PLAYOUT_MARGIN);
		else followDrift(lead, seconds);

		if (samples.every((sample) => !sample)) rest(seconds);
		else schedule(bufferOfSamples(samples, drift, restarts || number !== nextNumber));
		nextNumber = number + 1;
		return true;
	};
}
