/**
 * Due runs wait in lanes, each in the order of their due times. Workers choose among the lanes.
 *
 * - `expired`: the lease has run out.
 * - `cancelled`: the run is to be cancelled.
 * - `parked`: the run needs the capability that the lane names.
 * - `begun`, `new`: a worker has had the run before, or none has. Each flow has both lanes.
 */
export type LaneKind = 'expired' | 'cancelled' | 'parked' | 'begun' | 'new';
export type Lane = `${LaneKind}:${string}`;

/** How many runs are due in each lane. */
export type LaneCounts = ReadonlyMap<Lane, number>;

export function splitLane(lane: Lane): [kind: LaneKind, name: string] {
  const colon = lane.indexOf(':');
  return [lane.slice(0, colon) as LaneKind, lane.slice(colon + 1)];
}
