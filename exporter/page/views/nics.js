/* NICs: traffic each way, links that are down, and errors. */

const LINK = ["source", "device", "port"];
const linksSeenUp = new Set();

/* A port that was never used is a spare, and a bridge goes down whenever nothing is plugged in. */
function linkProblem(key, info, bytes) {
  const wasUsed = linksSeenUp.has(key) || bytes > 0;
  return wasUsed && !["bridge", "openvswitch"].includes(info.driver)
    ? {tone: "bad", what: "Link down"} : {tone: "note", what: "Unused link down"};
}

function nicTiles({family}) {
  const [received, sent, receiveErrors, sendErrors, up, speed, infos] = [
    "receive_bytes_total", "transmit_bytes_total", "receive_errors_total", "transmit_errors_total",
    "up", "speed_bytes_per_second", "info"].map(name => by(family(`nic_${name}`), ...LINK));
  const links = new Map([...received, ...up]);
  for (const key of linksSeenUp)
    if (!links.has(key)) linksSeenUp.delete(key);
  return [...links].map(([key, [{labels}]]) => {
    const info = infos.get(key)?.[0].labels ?? labels, state = sumOfValues(up.get(key));
    const traffic = [received.get(key), sent.get(key)], problems = [];
    const errors = sum([receiveErrors, sendErrors].map(each => sumOfRates(each.get(key))));
    const bits = scaled(sumOfValues(speed.get(key)), 8);
    if (state === 1) linksSeenUp.add(key);
    if (state === 0) problems.push(linkProblem(key, info, sum(traffic.map(sumOfValues))));
    if (errors)
      problems.push({tone: "warning", what: "NIC errors", detail: quantity(errors, "/s")});
    return {title: labels.device, note: dotted(labels.source, labels.port && `port ${labels.port}`),
      labels: info, problems, badge: state === 0 && [problems[0].tone, "down"], unit: "B/s",
      values: traffic.map(sumOfRates), marks: ["\u2193", "\u2191"],
      asides: [state !== 0 && bits && `link ${quantity(bits, "b/s")}`]};
  });
}

const nicsView = {id: "nics", read: withHistory(nicTiles),
  problems: ({title, labels: {port}, problems}) =>
    problemsOf(port ? `${title} port ${port}` : title, problems),
  draw: tiles => drawTiles("nics", 8, busiestFirst(tiles))};
