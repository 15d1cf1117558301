// Usage: node run.cjs DIRECTORY, where DIRECTORY contains the output of wasm-bindgen.
const assert = require("node:assert");
const path = require("node:path");

const wasm = require(path.resolve(process.argv[2], "wasm.js"));

async function testDelaysAndTimeout() {
  const start = performance.now();
  assert.strictEqual(await wasm.count_attempts(), 3);
  const elapsed = performance.now() - start;
  // One timeout and two jittered delays, minus timer rounding.
  assert.ok(elapsed >= 50 + 2 * 90 - 5, `elapsed: ${elapsed} ms`);
}

async function testZeroDelayYieldsToEventLoop() {
  for (const name of ["poll_with_attribute", "poll_with_cancel", "poll_with_builder"]) {
    globalThis.isReady = () => false;
    setTimeout(() => (globalThis.isReady = () => true), 5);
    assert.strictEqual(await wasm[name](), true, `${name} starved the event loop`);
  }
}

function testRetryAfterDate() {
  const seconds = wasm.parse_retry_after_seconds(new Date(Date.now() + 3600e3).toUTCString());
  assert.ok(seconds > 3000 && seconds <= 3600, `delay: ${seconds} s`);
}

async function runTests() {
  await testDelaysAndTimeout();
  await testZeroDelayYieldsToEventLoop();
  testRetryAfterDate();
  console.log("wasm: all tests passed");
  process.exitCode = 0;
}

// Node exits with this code if a promise never settles.
process.exitCode = 1;
runTests();
