// An audio worklet that hands one channel of its input to the page, block by block.

registerProcessor(
  "tap",
  class extends AudioWorkletProcessor {
    constructor({ processorOptions }) {
      super();
      this.channel = processorOptions.channel;
    }

    process([channels]) {
      if (channels.length) this.port.postMessage(channels[Math.min(this.channel, channels.length) - 1].slice());
      return true;
    }
  },
);
