// Shortens rouse's sentences. A browser's user agent alone would fill a row.

const longestAgent = 40;
const longestWord = 64;

// A browser also names those that it descends from, so the order matters.
const browsers = [
  [/Edg\w*\/(\d+)/, "Edge"],
  [/OPR\/(\d+)/, "Opera"],
  [/(?:Firefox|FxiOS)\/(\d+)/, "Firefox"],
  [/HeadlessChrome\/(\d+)/, "headless Chrome"],
  [/(?:Chrome|CriOS)\/(\d+)/, "Chrome"],
  [/Version\/(\d+).*Safari/, "Safari"],
];
const systems = [
  [/Android/, "Android"],
  [/iPhone|iPad/, "iOS"],
  [/Windows/, "Windows"],
  [/Macintosh/, "macOS"],
  [/CrOS/, "ChromeOS"],
  [/Linux/, "Linux"],
];

const cut = (text, longest) => (text.length > longest ? `${text.slice(0, longest - 1)}…` : text);

function shortAgent(agent) {
  if (agent.length <= longestAgent) {
    return agent;
  }
  // Crawlers and monitors pose as browsers, and add their own name.
  const robot = agent.match(/compatible; ?([^;)]+)/) ?? agent.match(/([\w.-]*(?:bot|spider|synthetics)\b[\w./]*)/i);
  const [version, browser] = browsers.find(([pattern]) => pattern.test(agent)) ?? [];
  if (robot || !browser) {
    return cut(robot?.[1] ?? agent, longestAgent);
  }
  const [, system] = systems.find(([pattern]) => pattern.test(agent)) ?? [];
  return `${browser} ${agent.match(version)[1]}${system ? ` on ${system}` : ""}`;
}

// Where the bracket that is open at the start of `text` closes. rouse may have cut the agent short.
function closingBracket(text) {
  let depth = 1;
  for (const { 0: bracket, index } of text.matchAll(/[()]/g)) {
    depth += bracket === "(" ? 1 : -1;
    if (depth === 0) {
      return index;
    }
  }
  return text.lastIndexOf(")");
}

function withShortAgents(sentence) {
  const opening = sentence.match(/ from [\da-f.:]+ \(/);
  const start = opening ? opening.index + opening[0].length : sentence.length;
  const rest = sentence.slice(start);
  const end = closingBracket(rest);
  return end < 0 ? sentence : sentence.slice(0, start) + shortAgent(rest.slice(0, end)) + withShortAgents(rest.slice(end));
}

// For a sentence of rouse's, in which a request reads "GET /path from 10.0.0.7 (agent)".
export const shorten = (sentence) =>
  withShortAgents(sentence).replace(/\/\S+(?= from )/g, (path) => cut(path, longestWord));

// For a row, where the state and a member's environment are shown already.
export const briefWhy = (why) =>
  shorten(why.replace(/^(awake|failing|asleep): /, "").replace(/; its environment \S+ is .*/, ""));

export const describeRequest = ({ method, path, client, user_agent: agent }) =>
  `${method ? `${method} ${path}` : "a connection"} from ${client}${agent ? ` (${agent})` : ""}`;
