// The services and environments of one answer to /v1/services: their order, search and groups.

export const statesByUrgency = ["failing", "waking", "stopping", "awake", "dozing", "asleep"];

// Fewer letters would find most services by their state while one types a name.
const shortestStateWord = 3;

const naturally = new Intl.Collator("en", { numeric: true }).compare;

export const lastWakeFailed = ({ last_wake: wake }) => wake !== null && wake.result !== "ready";

const sortKeys = {
  name: (service) => service.rank,
  state: (service) => statesByUrgency.indexOf(service.state),
  load: (service) => Math.max(service.in_flight + service.held, ...service.recent_load.slice(-2)),
  ready: (service) => service.ready,
  wake: (service) => (lastWakeFailed(service) ? Number.MAX_VALUE : (service.last_wake?.seconds ?? -1)),
  slept: (service) => service.asleep_seconds,
};

function matches(service, word) {
  const begins = (label) => word.length >= shortestStateWord && label.startsWith(word);
  return (
    service.name.toLowerCase().includes(word) ||
    begins(service.state) ||
    (lastWakeFailed(service) && begins("failed")) ||
    (service.pinned_until !== null && begins("pinned"))
  );
}

// A service of the file may have the name of a namespace.
export const environmentKey = (name) => `${name}/`;

// What the brief list leaves out.
const blank = {
  desired: 0,
  ready: 0,
  in_flight: 0,
  held: 0,
  pinned_until: null,
  environment: null,
  last_wake: null,
  recent_load: [],
  asleep_seconds: 0,
  saved: {},
};

// Each entry is a brief status with a `key`. An environment also has `members`.
export class Catalog {
  #entries = new Map();

  constructor(list, earlier) {
    const [services, environments] = [list.services, list.environments].map((part) => part.map((entry) => ({ ...blank, ...entry })));
    // To compare names is slow, and they seldom change.
    for (const service of services) {
      service.key = service.name;
      service.rank = earlier?.#entries.get(service.key)?.rank;
      this.#entries.set(service.key, service);
    }
    const ranked = services.every(({ rank }) => rank !== undefined);
    this.services = services.sort((a, b) => (ranked ? a.rank - b.rank : naturally(a.name, b.name)));
    for (const environment of environments) {
      const key = environmentKey(environment.name);
      // The API takes a name that both have for the service's.
      const shadowed = this.#entries.has(environment.name);
      this.#entries.set(key, Object.assign(environment, { key, shadowed, members: [] }));
    }
    this.services.forEach((service, rank) => {
      service.rank = rank;
      this.environmentOf(service)?.members.push(service);
    });
  }

  find(key) {
    return this.#entries.get(key) ?? this.#entries.get(environmentKey(key));
  }

  environmentOf({ environment }) {
    return environment === null ? undefined : this.#entries.get(environmentKey(environment));
  }

  search(text, { key, ascending }) {
    const words = text.toLowerCase().match(/\S+/g) ?? [];
    const keyOf = sortKeys[key];
    return this.services
      .filter((service) => words.every((word) => matches(service, word)))
      .sort((a, b) => (ascending ? 1 : -1) * (keyOf(a) - keyOf(b)));
  }

  // Members come together under their environment, at the place of the first of them.
  grouped(services, isFolded) {
    const groups = Map.groupBy(services, (service) => this.environmentOf(service) ?? service);
    return [...groups].flatMap(([head, members]) => (head.members && !isFolded(head) ? [head, ...members] : [head]));
  }
}
