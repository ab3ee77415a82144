// The admin API. Paths are relative, so the page also works under a proxy's prefix.

const answerTimeoutMs = 10_000;
const bodyTimeoutMs = 120_000; // The list of 10,000 services is megabytes long.

// `status` is 0 if no answer came.
export class ApiError extends Error {
  constructor(status, message, needsForce = false) {
    super(message);
    this.status = status;
    this.needsForce = needsForce;
  }
}

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const setToken = (token) => sessionStorage.setItem("token", token.trim());

async function call(path, options, onAnswer) {
  // A header takes bytes, and the token's file is in UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem("token"));
  const headers = hasToken() ? { Authorization: `Bearer ${String.fromCharCode(...bytes)}` } : {};
  let response;
  let body;
  try {
    response = await fetch(`v1/services${path}`, { headers, ...options });
    onAnswer?.();
    body = await response.json();
  } catch {
    throw new ApiError(0, "rouse does not answer");
  }
  if (!response.ok) {
    throw new ApiError(response.status, body.error ?? `rouse answers ${response.status}`, body.needs_force);
  }
  return body;
}

function read(path) {
  const unanswered = new AbortController();
  const timer = setTimeout(() => unanswered.abort(), answerTimeoutMs);
  const signal = AbortSignal.any([unanswered.signal, AbortSignal.timeout(bodyTimeoutMs)]);
  return call(path, { signal }, () => clearTimeout(timer));
}

const pathOf = (name) => `/${encodeURIComponent(name)}`;

export const getList = () => read("?brief=true");
export const getStatus = (name) => read(pathOf(name));
export const getHistory = (name, span) => read(`${pathOf(name)}/history?span=${span}`);
export const getRoutes = (name) => read(`${pathOf(name)}/routes`);
export const getOutput = (name, cursor) => read(`${pathOf(name)}/logs${cursor ? `?after=${cursor}` : ""}`);

// `action` is "wake" or "sleep", with any query. A sleep is answered only after its drain.
export const order = (name, action) => call(`${pathOf(name)}/${action}`, { method: "POST" });
