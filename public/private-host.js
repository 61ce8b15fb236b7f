// Moves a browser that is about to sign in on loopback to a host name of its own, such as `3f9c….localhost`.
//
// A browser sends a cookie to every port of its host, so a dev server on 127.0.0.1 would receive the session. The name
// is random and is kept in this origin's storage, which no other port can read.
{
  const PROBE_MS = 3000;
  const { path, probe } = /** @type {HTMLElement} */ (document.currentScript).dataset;
  const page = document.documentElement.dataset;
  if (location.protocol === "http:" && /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname)) {
    const known = localStorage.getItem("host");
    const host = known ?? `sayso-${crypto.randomUUID().replaceAll("-", "").slice(0, 20)}.localhost`;
    const origin = `http://${host}:${location.port}`;
    const move = () => {
      localStorage.setItem("host", host);
      location.replace(`${origin}${path ?? location.pathname + location.search}${location.hash}`);
    };
    page.moving = "";
    if (known) {
      move();
    } else {
      // Some browsers do not resolve names under `localhost`. Those sign in where they are.
      const stay = () => delete page.moving;
      Object.assign(new Image(), { onload: move, onerror: stay, src: `${origin}${probe}` });
      setTimeout(stay, PROBE_MS);
    }
  }
}
