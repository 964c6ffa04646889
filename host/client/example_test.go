package client_test

import (
	"context"
	"fmt"
	"log"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// Run a shell turn, which needs no model, and print its text as it comes.
func Example() {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.Options{Name: "example", Start: true})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	sent, err := client.Admit(ctx, c, wire.Send, wire.SendRequest{Type: event.MessageShell, Blocks: event.Text("echo hello")})
	if err != nil {
		log.Panic(err)
	}
	sub, err := c.Follow(ctx, wire.FollowRequest{Task: sent.Task, From: new(sent.Cursor())})
	if err != nil {
		log.Panic(err)
	}
	defer sub.Close()
	for {
		update, err := sub.Next(ctx)
		if err != nil {
			log.Panic(err)
		}
		for _, e := range update.Events {
			switch data := e.Data.(type) {
			case *event.TextDelta:
				fmt.Print(data.Text)
			case *event.RunEnded:
				fmt.Println(data.Outcome)
				return
			}
		}
	}
	// Output:
	// hello
	// completed
}
