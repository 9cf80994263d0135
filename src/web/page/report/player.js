// A report's sound: the whole of a take, and the clips of its effects.

/** @param {unknown} error */
function reportSoundError(error) {
	const name = error instanceof DOMException ? error.name : "";
	if (name === "NotAllowedError") return new Error("The browser held the sound back. Press Play again.");
	return name ? new Error("This browser cannot play the report's MP3 sound.") : error;
}

/** The live page reads one report after another, and an address keeps its sound in memory. */
const reportSoundUrls = new FinalizationRegistry((/** @type {string} */ url) => URL.revokeObjectURL(url));

/** @implements {Player} */
export class ReportPlayer {
	/**
	 * @param {StoredTake} take
	 * @param {StoredSound} sound
	 * @param {import("./blocks.js").ReportBlocks} blocks
	 * @param {() => void} onChange
	 */
	constructor(take, sound, blocks, onChange) {
		this.take = take;
		this.sound = sound;
		this.blocks = blocks;
		this.onChange = onChange;
		this.isPlaying = false;
		/** Where it is while the element is not playing. */
		this.position = take.from;
		this.until = Number.POSITIVE_INFINITY;
		this.timer = 0;
		/** Counts plays and pauses, so that one which had to wait knows if it was overtaken. */
		this.turn = 0;
		/** @type {Promise<void> | null} */
		this.opening = null;
		this.audio = new Audio();
		// The system's media keys work on the element itself.
		this.audio.addEventListener("pause", () => {
			if (this.isPlaying && this.audio.paused && this.isStarted) this.stopAt(this.elementTime());
		});
		this.audio.addEventListener("play", () => {
			if (!this.isPlaying && !this.audio.paused) this.play().catch(() => {});
		});
		this.isStarted = false;
	}

	elementTime() {
		const time = this.take.from + this.audio.currentTime * this.sound.speed;
		return Math.min(time, this.until, this.take.to);
	}

	get time() {
		return this.isStarted ? this.elementTime() : this.position;
	}

	/** @param {number} time */
	seek(time) {
		this.position = Math.min(Math.max(time, this.take.from), this.take.to);
		if (this.position >= this.until) this.until = Number.POSITIVE_INFINITY;
		if (this.isStarted) this.start();
		this.onChange();
	}

	start() {
		this.audio.currentTime = (this.position - this.take.from) / this.sound.speed;
		this.isStarted = true;
		this.watch();
	}

	/** A timer, since a hidden tab gets no animation frames. */
	watch() {
		clearTimeout(this.timer);
		// At the take's end the last event rings out.
		if (this.until >= this.take.to) return;
		const leftMs = (1000 * (this.until - this.time)) / this.sound.speed;
		if (leftMs <= 0) this.stopAt(this.until);
		else this.timer = setTimeout(() => this.watch(), Math.min(leftMs, 250));
	}

	async open() {
		this.audio.src = await this.blocks.soundUrl(this.sound.blocks);
		reportSoundUrls.register(this, this.audio.src);
		await new Promise((resolve, reject) => {
			this.audio.onloadedmetadata = resolve;
			this.audio.onerror = () => reject(new DOMException("", "NotSupportedError"));
			this.audio.load();
		});
	}

	/** @param {number} [until] */
	async play(until = Number.POSITIVE_INFINITY) {
		const turn = ++this.turn;
		this.position = this.time < this.take.to ? this.time : this.take.from;
		this.until = until > this.position ? until : Number.POSITIVE_INFINITY;
		this.isPlaying = true;
		this.isStarted = false;
		this.onChange();
		try {
			// Safari wants play() within the press, so there is no waiting once the sound is there.
			this.opening ??= this.open();
			if (!this.audio.readyState) await this.opening;
			if (turn !== this.turn) return;
			this.start();
			await this.audio.play();
		} catch (error) {
			if (turn !== this.turn) return;
			this.pause();
			throw reportSoundError(error);
		}
	}

	pause() {
		if (this.isPlaying) this.stopAt(this.time);
	}

	/** @param {number} time */
	stopAt(time) {
		this.turn++;
		this.position = time;
		this.isPlaying = false;
		this.isStarted = false;
		clearTimeout(this.timer);
		this.audio.pause();
		this.onChange();
	}
}

/**
 * @param {StoredSound["clips"][number]} clip
 * @param {import("./blocks.js").ReportBlocks} blocks
 * @returns {Sound}
 */
export function reportClip({ effect, description, blocks: parts }, blocks) {
	return {
		effect,
		description,
		async hear(signal) {
			const audio = new Audio(await blocks.soundUrl(parts));
			try {
				if (signal.aborted) return;
				await new Promise((resolve, reject) => {
					signal.addEventListener("abort", resolve, { once: true });
					audio.onpause = resolve;
					audio.onended = resolve;
					audio.onerror = () => reject(new DOMException("", "NotSupportedError"));
					audio.play().catch(reject);
				});
			} catch (error) {
				throw reportSoundError(error);
			} finally {
				audio.pause();
				URL.revokeObjectURL(audio.src);
			}
		},
	};
}
