//go:build e2e

package bench

import (
	"encoding/json"
	"net"
	"time"

	"inline-bridge/openclaw/protocol"
)

// bareDaemon speaks to the plugin with no cursor, rules or disk.
type bareDaemon struct {
	*world
	conn   net.Conn
	frames *json.Decoder
	chat   int64
}

func (w *world) attach(chat int64) *bareDaemon {
	conn, err := net.Dial("unix", w.Home.Socket("default"))
	w.check(err)
	d := &bareDaemon{w, conn, json.NewDecoder(conn), chat}
	d.send(1, protocol.MethodHello, protocol.Hello{Version: protocol.Version, Account: "default"})
	d.await(func(f protocol.Frame) bool { return f.ID == 1 })
	return d
}

func (d *bareDaemon) send(id uint64, method string, params any) {
	raw, err := json.Marshal(params)
	d.check(err)
	d.check(json.NewEncoder(d.conn).Encode(protocol.Frame{ID: id, Method: method, Params: raw}))
}

func (d *bareDaemon) await(wanted func(protocol.Frame) bool) {
	for {
		var f protocol.Frame
		d.check(d.frames.Decode(&f))
		if f.Error != nil {
			d.b.Fatal(f.Error)
		} else if wanted(f) {
			return
		}
	}
}

func (d *bareDaemon) turn(text string) time.Duration {
	began := time.Now()
	d.send(0, protocol.MethodOffer, protocol.Offer{ID: text, Record: "{}", Message: protocol.Message{
		MessageID: "1-" + text[2:], Chat: d.chat, Direct: true, Sender: protocol.Sender{ID: d.alice.ID, Name: d.alice.Name}, Body: text, Date: began.Unix(),
	}})
	var answer *protocol.Delivery
	var took time.Duration
	var ended bool
	d.await(func(f protocol.Frame) bool {
		if f.Delivery != nil {
			answer, took = f.Delivery, time.Since(began)
		}
		ended = ended || f.Turn != nil && f.Turn.State == protocol.Ended
		return ended && answer != nil
	})
	d.send(2, protocol.MethodForget, protocol.Forget{Turns: []string{text}, Deliveries: []string{answer.Name}})
	d.await(func(f protocol.Frame) bool { return f.ID == 2 })
	return took
}

func (d *bareDaemon) close() { d.check(d.conn.Close()) }
