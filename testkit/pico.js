// Runs a Pico's flash on rp2040js, with its USB serial port on standard input and output:
//
//     node pico.js path/to/rp2040js firmware.bin
//
// Standard error tells the USB ids, and when the firmware enters the boot ROM. SIGUSR2 sets the
// port to 1,200 baud.
const { Simulator, USBCDC, ConsoleLogger, LogLevel } = require(process.argv[2]);
const { clock, rp2040: chip } = new Simulator();
const { core, usbCtrl: usb } = chip;
chip.logger = new ConsoleLogger(LogLevel.Error, true);

// The package has no boot ROM. This one starts the second stage, and has the functions for flash.
chip.flash.set(require("fs").readFileSync(process.argv[3]));
chip.sram.set(chip.flash.subarray(0, 256), 0x41f00);
core.PC = core.SP = 0x20041f00;
const LOOK_UP = 0x100;
chip.bootrom[0x18 / 4] = LOOK_UP + 1;
const code = (name) => 0x200 + 2 * Object.keys(rom).indexOf(name);
const rom = {
  IF: () => {},
  EX: () => {},
  FC: () => {},
  RE: (start, bytes) => chip.flash.fill(0xff, start, start + bytes),
  RP: (start, from, bytes) => {
    for (let i = 0; i < bytes; i++) chip.flash[start + i] &= chip.readUint8(from + i);
  },
  UB: () => {
    console.error("boot ROM");
    process.exit(0);
  },
};
function callRom() {
  const given = core.registers;
  if (core.PC === LOOK_UP) given[0] = code(String.fromCharCode(given[1] & 0xff, given[1] >> 8)) + 1;
  else Object.values(rom)[(core.PC - 0x200) / 2](...given);
  core.PC = core.LR & ~1;
}

// Two corrections. A masked interrupt ends WFI without being taken, and a SysTick that starts from
// zero reloads without an interrupt.
const takeInterrupt = core.checkForInterrupts.bind(core);
core.checkForInterrupts = () =>
  core.PM ? core.waiting && (core.pendingInterrupts & core.enabledInterrupts) !== 0 : takeInterrupt();
const writeRegister = chip.ppb.writeUint32.bind(chip.ppb);
chip.ppb.writeUint32 = (offset, value) => {
  if (offset === 0x010 && value & 1) chip.ppb.systickTimer.set(chip.ppb.systickReload);
  writeRegister(offset, value);
};

// The package's host enumerates the device. Two more requests are added to its own.
const host = new USBCDC(usb);
const { onEndpointWrite, onEndpointRead } = usb;
let isConnected = false;
let lineCoding = null;
host.onSerialData = (data) => process.stdout.write(data);
host.onDeviceConnected = () => setImmediate(askForIds);
function askForIds() {
  run();
  usb.sendSetupPacket(Uint8Array.of(0x80, 6, 0, 1, 0, 0, 18, 0));
  run();
}
usb.onEndpointWrite = (endpoint, data) => {
  if (endpoint !== 0 || data.length !== 18) return onEndpointWrite(endpoint, data);
  const id = (at) => Buffer.from(data).readUInt16LE(at).toString(16).padStart(4, "0");
  console.error(`${id(8)}:${id(10)}`);
  isConnected = true;
};
usb.onEndpointRead = (endpoint, size) =>
  endpoint === 0 && size ? usb.endpointReadDone(0, lineCoding) : onEndpointRead(endpoint, size);
process.on("SIGUSR2", () => {
  lineCoding = Uint8Array.of(1200 & 0xff, 1200 >> 8, 0, 0, 0, 0, 8);
  usb.sendSetupPacket(Uint8Array.of(0x21, 0x20, 0, 0, 0, 0, 7, 0));
  run();
});

// Runs the chip until it sleeps with nothing on its way.
function run() {
  for (;;) {
    if (core.waiting && core.checkForInterrupts()) core.waiting = false;
    if (core.waiting && !clock.nanosToNextAlarm) return;
    if (core.waiting) clock.tick(clock.nanosToNextAlarm);
    else if (core.PC < 0x4000) callRom();
    else clock.tick(8 * core.executeInstruction());
  }
}

// The package's host sends a packet as soon as it has one byte, so the others are queued first.
process.stdin.on("data", (data) => {
  for (let at = 0; isConnected && at < data.length; at += 256) {
    const piece = data.subarray(at, at + 256);
    piece.subarray(0, -1).forEach((byte) => host.txFIFO.push(byte));
    host.sendSerialByte(piece.at(-1));
    run();
  }
});
run();
