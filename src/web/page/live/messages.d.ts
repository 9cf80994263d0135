// What src/server/web_service broadcasts. Bins are tenths of a second since the server started.

type LiveLabel = [id: number, parentId: number, name: string, unit: number, effect: string, isMuted: boolean, isSoloed: boolean];

/** It holds only what has changed since the frame before, unless it has a key. */
interface LiveFrame {
	kind: "frame";
	number: number;
	/** The present one. */
	bin: number;
	/** As Take.clock(0). */
	clock: number;
	/** Since when the server remembers, in seconds, unless it remembers nothing. */
	remembered?: number;
	/** `server` differs from one start to the next. From this frame on, the rows add up to all of the bins from `whole`. */
	key?: { server: string; whole: number; host: string };
	/** A parent comes before its children. A type's parent is 0. */
	labels: LiveLabel[];
	gone: number[];
	/** Whether some types, sources and details have had events and no lane. */
	partial: boolean[];
	/** In fives: a lane's id, a bin counted from the present one, events to add to it, and their mean and peak times 10,000. */
	rows: number[];
	presets?: { current: string; known: string[] };
	/** The master comes first. One without db is silent. */
	channels?: { name: string; description: string; db?: number; mute: boolean; solo: boolean }[];
	/** For each channel: 0 at -60 dBFS, and 1 at 0. */
	meters: number[];
}

interface LiveIncidents {
	kind: "incidents";
	incidents: (Incident & { id: number })[];
	/** How many more there are, which are older and less serious. */
	unlisted: number;
	unseen: string[];
	/** The latest. */
	gap?: LiveSpan;
}

interface LiveSpan {
	from: number;
	to: number;
}
