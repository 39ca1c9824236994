// Lets a check tell the test that it is running. A check directory keeps no file of a run, so this goes by loopback.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before } from 'node:test';

/** Each counter from `begin` is, as text, a command that counts one run. `answer` gives that command's exit code. */
export async function serveRunCounters() {
  const counters = [];
  const server = createServer(async (request, response) => {
    const counter = counters[Number(request.url.slice(1))];
    counter.count += 1;
    response.writeHead((await counter.answer(counter.count)) ? 500 : 200).end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    begin(answer = () => 0) {
      const command = `curl -sf --noproxy '*' 127.0.0.1:${server.address().port}/${counters.length}`;
      counters.push({ count: 0, answer, toString: () => command });
      return counters.at(-1);
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** The same, for the length of a test file. */
export function useRunCounter() {
  const counters = {};
  before(async () => Object.assign(counters, await serveRunCounters()));
  after(() => counters.close());
  return counters;
}
