package nn

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/liftcrf/liftcrf/nn/internal/gpu"
	"github.com/liftcrf/liftcrf/nn/internal/gpu/driver"
)

// A Device is where a network runs: cpu, cuda or opencl. With :N after it, one of the last two stands for another than the first of its kind.
// An empty one is the CPU.
type Device string

var devicePattern = regexp.MustCompile(`^(|cpu|(cuda|opencl)(:\d{1,3})?)$`)

// MarshalText returns the device's name.
func (d Device) MarshalText() ([]byte, error) { return []byte(d), nil }

// UnmarshalText reads a device's name, in any letter case.
func (d *Device) UnmarshalText(text []byte) error {
	name := strings.ToLower(strings.TrimSpace(string(text)))
	if !devicePattern.MatchString(name) {
		return fmt.Errorf("unknown device %q; use cpu, cuda or opencl, with :N for another than the first GPU", text)
	}
	*d = Device(name)
	return nil
}

// Product returns the name that the driver gives the device. It is empty for the CPU, and for a device that cannot be used.
func (d Device) Product() string {
	if device, _ := d.open(); device != nil {
		return device.Name()
	}
	return ""
}

// opened holds the devices that have passed their check. They stay open, and all networks share them.
var opened = struct {
	sync.Mutex
	devices map[string]driver.Device
}{devices: map[string]driver.Device{}}

// open returns nil for the CPU.
func (d Device) open() (driver.Device, error) {
	if err := d.UnmarshalText([]byte(d)); err != nil || d == "" || d == "cpu" {
		return nil, err
	}
	api, number, _ := strings.Cut(string(d), ":")
	index, _ := strconv.Atoi(number) // 0 if there is none
	key := fmt.Sprint(api, ":", index)
	opened.Lock()
	defer opened.Unlock()
	if opened.devices[key] == nil {
		device, err := driver.Open(api, index, gpu.Source)
		if err == nil {
			err = checkAgainstCPU(device)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot use `device = %s`: %w", d, err)
		}
		opened.devices[key] = device
	}
	return opened.devices[key], nil
}

// SetDevice moves the network to a device, or says why that cannot be used. A File does not store it.
// The weights, the gradient and an optimiser's moments then stay there. An [Op] of your own still runs on the CPU.
func (n *Network) SetDevice(d Device) error {
	device, err := d.open()
	if err != nil {
		return err
	}
	return n.moveTo(device)
}

// An accelerator is a network's place on a device. The network's own weights and gradient are then only copies, and may be old.
type accelerator struct {
	*gpu.Machine
	device    driver.Device
	optimiser *Optimiser // whose moments it holds
	batches   []batch
}

func (n *Network) moveTo(device driver.Device) error {
	if n.gpu == nil && device == nil || n.gpu != nil && n.gpu.device == device {
		return nil
	}
	if n.gpu != nil {
		if err := cmp.Or(n.fetch(), n.gpu.optimiser.leave()); err != nil {
			return err
		}
	}
	var next *accelerator
	if device != nil {
		var parameters []gpu.Parameter
		for _, p := range n.parameters {
			parameters = append(parameters, gpu.Parameter{Name: p.Name, Shape: p.Shape, IsFilter: p.isFilter()})
		}
		m, err := gpu.NewMachine(device, parameters)
		if err != nil {
			return err
		}
		if err := cmp.Or(m.Write(gpu.Weights, n.weights), m.Write(gpu.Gradient, n.gradient)); err != nil {
			return err
		}
		next = &accelerator{Machine: m, device: device}
	}
	n.gpu, n.replicas = next, nil
	clear(n.passes)
	return nil
}

// fetch brings the network's own weights and gradient up to date. A device that has failed gives that error at every later use,
// so a caller that cannot return it loses nothing.
func (n *Network) fetch() error {
	if n.gpu == nil {
		return nil
	}
	return cmp.Or(n.gpu.Read(gpu.Weights, n.weights), n.gpu.Read(gpu.Gradient, n.gradient))
}
